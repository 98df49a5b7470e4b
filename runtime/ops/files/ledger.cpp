#include "ops/files/ledger.hpp"

#include "base/sizes.hpp"
#include "io/checksum.hpp"
#include "io/file_versions.hpp"

namespace tegula {
namespace {

/// Rank 0 reads them alone, perhaps in the seconds after a signal.
constexpr Index most_bytes_summed = 256 * mebibyte;

std::weak_ptr<FileLedger> living_ledger;

bool is_as_recorded(const FileRecord& record, const std::optional<io::FileVersion>& version) {
  return version && version->size == record.size && version->modified == record.modified;
}

}  // namespace

std::shared_ptr<FileLedger> FileLedger::share() {
  std::shared_ptr<FileLedger> ledger = living_ledger.lock();
  if (!ledger) living_ledger = ledger = std::make_shared<FileLedger>();
  return ledger;
}

void FileLedger::note_load(const std::string& name, const io::FileVersion& version) {
  const std::shared_ptr<FileLedger> ledger = living_ledger.lock();
  if (!ledger) return;
  FileRecord& record = ledger->files_[io::resolved(name)];
  if (record.is_output || is_as_recorded(record, version)) return;
  record = {name, false, version.size, version.modified};
}

void FileLedger::note_save(const std::string& name) {
  if (const auto ledger = living_ledger.lock()) ledger->files_[io::resolved(name)] = {name, true};
}

bool FileLedger::is_steady(const std::string& name, const io::FileVersion& version) const {
  if (io::version_at(name) != version) return false;
  const auto found = files_.find(io::resolved(name));
  return found == files_.end() || !found->second.is_output;
}

std::vector<FileRecord> FileLedger::records() {
  std::vector<FileRecord> records;
  records.reserve(files_.size());
  for (auto& [path, record] : files_) {
    if (!record.is_output && !record.checksum && bytes_summed_ + record.size <= most_bytes_summed &&
        is_as_recorded(record, io::version_at(path))) {
      record.checksum = io::checksum_of(io::File::for_reading(path));
      bytes_summed_ += record.size;
    }
    records.push_back(record);
  }
  return records;
}

void FileLedger::adopt(const std::vector<FileRecord>& records) {
  for (const FileRecord& record : records) files_.emplace(io::resolved(record.name), record);
}

bool is_unchanged(const FileRecord& input) {
  const std::optional<io::FileVersion> version = io::version_at(input.name);
  if (!input.checksum) return is_as_recorded(input, version);
  return version && version->size == input.size &&
         io::checksum_of(io::File::for_reading(input.name)) == *input.checksum;
}

}  // namespace tegula
