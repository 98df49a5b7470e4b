#pragma once

#include <cstddef>
#include <vector>

namespace tegula {

constexpr std::size_t not_in_heap = ~std::size_t{0};

/// A binary heap of pointers whose priorities can change. An `Item` has a `heap_position`, which
/// starts as `not_in_heap`, and a method `goes_before(other)`.
template <class Item>
class IndexedHeap {
 public:
  bool empty() const { return items_.empty(); }
  std::size_t size() const { return items_.size(); }
  Item& top() const { return *items_.front(); }
  static bool contains(const Item& item) { return item.heap_position != not_in_heap; }

  void push(Item& item) {
    item.heap_position = items_.size();
    items_.push_back(&item);
    update(item);
  }

  Item& pop() {
    Item& first = top();
    erase(first);
    return first;
  }

  void erase(Item& item) {
    Item& last = *items_.back();
    items_.pop_back();
    if (&last != &item) {
      last.heap_position = item.heap_position;
      update(last);
    }
    item.heap_position = not_in_heap;
  }

  /// Call after an item's priority has changed.
  void update(Item& item) {
    std::size_t position = item.heap_position;
    while (position > 0 && item.goes_before(*items_[(position - 1) / 2])) {
      put(*items_[(position - 1) / 2], position);
      position = (position - 1) / 2;
    }
    for (std::size_t child = 2 * position + 1; child < items_.size(); child = 2 * position + 1) {
      if (child + 1 < items_.size() && items_[child + 1]->goes_before(*items_[child])) ++child;
      if (!items_[child]->goes_before(item)) break;
      put(*items_[child], position);
      position = child;
    }
    put(item, position);
  }

 private:
  void put(Item& item, std::size_t position) {
    items_[position] = &item;
    item.heap_position = position;
  }

  std::vector<Item*> items_;
};

}  // namespace tegula
