#include "worker/instructions.hpp"

namespace tegula {

DiskResult serve(SpillFile& file, const DiskRequest& request) {
  DiskResult result{request.copy, request.slot, ""};
  try {
    switch (request.kind) {
      case DiskRequest::Kind::write:
        result.slot = file.write(request.bytes, request.slot.is_paged);
        break;
      case DiskRequest::Kind::read:
        file.read(request.slot, request.bytes.data);
        break;
      case DiskRequest::Kind::discard:
        file.discard(request.slot);
        break;
    }
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  return result;
}

}  // namespace tegula
