#pragma once

#include <string>
#include <string_view>

namespace tegula::import::coreml {

/// The files of an .mlpackage folder. No path that it gives leaves that folder.
class Package {
 public:
  /// Reads the manifest. Tells the owner of another kind of Core ML model how to get a package.
  explicit Package(const std::string& path);

  /// Whether the path is meant as a Core ML model of any kind.
  static bool recognises(const std::string& path);

  /// The model file's name inside the package.
  const std::string& model_name() const { return model_name_; }
  std::string model_bytes() const;
  /// The path of a file that the model names, such as "@model_path/weights/weight.bin".
  std::string weight_file(std::string_view name) const;

 private:
  std::string manifest_;
  std::string model_name_;
};

/// What to do about a model that is no ML program.
constexpr std::string_view how_to_convert =
    "convert the model that it was made from again, with coremltools.convert(model, "
    "convert_to=\"mlprogram\").save(\"NAME.mlpackage\")";

}  // namespace tegula::import::coreml
