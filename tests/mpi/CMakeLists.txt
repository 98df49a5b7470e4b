add_executable(mpi_scenarios scenarios.cpp)
target_link_libraries(mpi_scenarios PRIVATE test_support MPI::MPI_C)
target_compile_definitions(mpi_scenarios PRIVATE OMPI_SKIP_MPICXX)

# Runs `program` under mpirun, and expects its exit status and its output to be as given.
function(add_mpi_test name ranks status pattern program)
  add_test(NAME Mpi.${name}/${ranks}
           COMMAND sh -c [["$@" 2>&1; echo "status $?"]] sh
                   ${MPIEXEC_EXECUTABLE} --oversubscribe -np ${ranks} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(Mpi.${name}/${ranks} PROPERTIES
    LABELS mpi TIMEOUT 120 PASS_REGULAR_EXPRESSION "${pattern}.*status ${status}\n$"
    ENVIRONMENT "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
endfunction()

foreach(ranks 1 2 3 4)
  math(EXPR last "${ranks} - 1")
  add_mpi_test(AUsersOpRunsOnEveryRank ${ranks} 0 "in the window: 4998500\n" example_user_op)
  add_mpi_test(ControlAndPoliciesChangeNoValue ${ranks} 0 "total: 3999000.0\n" example_memory_control)
  # 1200 × (0 + 1 + … + 1199)²
  add_mpi_test(BlocksGoInAndComeBack ${ranks} 0 "total: 621043632000000\n" example_local_blocks)
  add_mpi_test(AKernelsErrorNamesOpTileAndRank ${ranks} 0
               "caught fail_at: bad element .in tile .2,. on rank ${last}.\nthen 7998000.0\n"
               mpi_scenarios failure)
endforeach()
add_mpi_test(RanksWithDifferentOpsRefuseToStart 3 2 "rank 1 on [^\n]* has other ops" mpi_scenarios different_ops)
add_mpi_test(ASkippedCollectiveCallIsAnError 3 0 "rank 1 did not make this call.*rank 1 did not make"
             mpi_scenarios skipped_call)
add_mpi_test(SessionsRunInTurnOnAGivenCommunicator 3 0 "2 729000.0\n2 729000.0\n" mpi_scenarios part)
foreach(ranks 1 2)
  add_mpi_test(ResidentMemoryStaysWithinTheBudget ${ranks} 0 "1.0 1.0 144000000.0 256000000.0\n"
               mpi_scenarios budget)
endforeach()
