#include "api/checkpoint/replaced_files.hpp"

#include <filesystem>

#include "base/fail.hpp"
#include "io/checksum.hpp"
#include "io/file_versions.hpp"

namespace tegula::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_prefix = "replaced-";

/// From the relative path, so that the job's folder can move. The ending may tell the format.
std::string entry_for(const std::string& name) {
  return fmt::format("{}{:016x}{}", entry_prefix,
                     io::checksum_of(fs::proximate(io::resolved(name)).native()),
                     fs::path(name).extension().native());
}

void link_or_copy(const fs::path& source, const fs::path& target) {
  if (io::version_at(target) || !io::version_at(source)) return;
  std::error_code error;
  fs::create_hard_link(io::resolved(source), target, error);
  if (!error) return io::sync_folder_of(target);
  io::DraftFile copy(target, "");
  fs::copy_file(source, copy.path(), fs::copy_options::overwrite_existing, error);
  if (error)
    fail("{}: cannot copy {} there: {}", target.native(), source.native(),
         describe_errno(error.value()));
  fs::permissions(copy.path(), fs::perms::owner_write, fs::perm_options::add, error);
  fs::last_write_time(copy.path(), fs::last_write_time(source, error), error);
  copy.commit();
}

std::vector<fs::path> entries_in(const std::string& folder) {
  std::vector<fs::path> paths;
  std::error_code is_no_folder;
  for (const auto& entry : fs::directory_iterator(folder, is_no_folder)) {
    if (entry.path().filename().native().starts_with(entry_prefix)) paths.push_back(entry.path());
  }
  return paths;
}

}  // namespace

ReplacedFiles::ReplacedFiles(const Folder& folder, FileLedger& ledger,
                             std::function<void()> before_keeping)
    : folder_(folder), ledger_(ledger), before_keeping_(std::move(before_keeping)) {
  ledger_.add_keeper(*this);
}

ReplacedFiles::~ReplacedFiles() { ledger_.remove_keeper(*this); }

void ReplacedFiles::take_from(const std::string& checkpoint) {
  forget();
  saved_again_.clear();
  for (const fs::path& path : entries_in(checkpoint)) {
    if (!stand_ins_) stand_ins_.emplace(folder_.name());
    link_or_copy(path, stand_ins_->path() / path.filename());
  }
}

void ReplacedFiles::pass_on_to(const Draft& draft) const {
  if (!stand_ins_) return;
  for (const fs::path& path : entries_in(stand_ins_->path())) {
    if (!saved_again_.contains(path.filename())) link_or_copy(path, draft.path() / path.filename());
  }
}

std::string ReplacedFiles::path_for(const std::string& name) const {
  if (!stand_ins_) return name;
  const std::string entry = entry_for(name);
  const std::string path = fs::path(stand_ins_->path()) / entry;
  return !saved_again_.contains(entry) && io::version_at(path) ? path : name;
}

void ReplacedFiles::before_save(const std::string& name, bool was_loaded) {
  if (was_loaded) {
    if (before_keeping_) before_keeping_();
    for (const std::string& checkpoint : checkpoints_in(folder_.name())) {
      if (fs::is_directory(checkpoint))
        link_or_copy(path_for(name), fs::path(checkpoint) / entry_for(name));
    }
  }
  if (stand_ins_) saved_again_.insert(entry_for(name));
}

}  // namespace tegula::checkpoint
