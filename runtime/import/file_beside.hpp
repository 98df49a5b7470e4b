#pragma once

#include <string>
#include <string_view>

namespace tegula::import {

/// The path of the file that the model's file `anchor` names as `relative`. Refuses one that is
/// missing, or that leaves `anchor`'s folder by its text or through a link. A link may lead to the
/// folder that `anchor` itself links to, as in Hugging Face's cache.
std::string file_beside(const std::string& anchor, std::string_view relative);

}  // namespace tegula::import
