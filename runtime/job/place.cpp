#include "job/place.hpp"

namespace tegula::job {

Dynamic place_as_value(const Place& place) {
  Sequence frames;
  for (const Frame& frame : place) {
    Sequence fields{{static_cast<Index>(frame.statement), static_cast<Index>(frame.block)}};
    if (frame.items) fields.items.push_back(frame.items->as_value());
    frames.items.emplace_back(std::move(fields));
  }
  return frames;
}

Place place_from_value(Dynamic value) {
  Place place;
  if (value.as<None>() != nullptr) return place;
  for (Dynamic& item : std::get<Sequence>(value).items) {
    std::vector<Dynamic>& fields = std::get<Sequence>(item).items;
    Frame& frame =
        place.emplace_back(Frame{static_cast<std::size_t>(std::get<Index>(fields.at(0))),
                                 static_cast<std::size_t>(std::get<Index>(fields.at(1)))});
    if (fields.size() > 2) frame.items = Items::from_value(std::move(fields[2]));
  }
  return place;
}

}  // namespace tegula::job
