#pragma once

#include <mutex>
#include <string>
#include <string_view>

// Hidden files and folders that must not outlast their process. Their names say which process that
// is, so that a later one can remove what a killed one has left.

namespace tegula::io {

/// A new name in the folder of `path`.
std::string temporary_name_beside(const std::string& path, std::string_view ending);

/// While this is held, `abandon_temporaries` waits. Hold it from making a file to enlisting it.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_temporaries();
void enlist_temporary(const std::string& path);
/// Removes it, if it has not been renamed.
void remove_temporary(const std::string& path);

/// For a process that is about to die: removes them all, and lets no thread make another.
void abandon_temporaries();

/// Removes from `folder` what dead processes of this machine have left. It looks once a process.
void remove_stale_temporaries(const std::string& folder);

/// Whether a file name, without its folder, is one of these.
bool is_temporary_name(std::string_view name);

}  // namespace tegula::io
