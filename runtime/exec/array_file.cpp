#include "exec/array_file.hpp"

#include "ops/files/ledger.hpp"

namespace tegula::exec {

ArrayFile::ArrayFile(const std::string& path)
    : file_(FileLedger::open_to_load(path)), source_{path, io::HeldFile::hold(file_), {}} {
  source_.access = FileAccess::probe({source_.id()}, false).front();
}

Tensor ArrayFile::load(const io::Contents& array) const {
  Source source = source_;
  source.contents = array;
  return tensor_from(std::move(source));
}

}  // namespace tegula::exec
