#include <algorithm>

#include "ops/map.hpp"
#include "ops/packed_product.hpp"
#include "ops/reduce.hpp"
#include "passes/pass.hpp"

// Writes the programs of elementwise nodes into those of their readers, so that a chain, and a
// reduction at its end, make one pass over memory, and a product takes the chain that follows it.
// The instructions stay as they are, and so do the bits. A group is bounded, which keeps the pass
// linear in the window.

namespace tegula {
namespace {

/// The most work for an element that a group repeats, of values that are computed anyway or shared.
constexpr Index most_repeated_cost = 8;
/// Up to this many elements, repeating work along a broadcast costs less than a task.
constexpr Index few_elements = 256;

/// Both primitives' attributes start with their program.
ProgramView program_of(const Node& node) { return ProgramView(node.step->unpacked<WordSpan>()); }

bool is_map(const Node& node) { return node.step->op == &map_op(); }
bool is_dead(const Node& node) { return !node.held && node.readers == 0; }

Index domain_elements(const Node& node) {
  if (is_map(node)) return node.step->grid.elements();
  Index elements = 1;
  for (const Index length : node.step->unpacked<ReduceAttributes>().shape) elements *= length;
  return elements;
}

/// Takes back one read of `node`, and those that it makes if that was the last.
void release(Node& node) {
  if (node.submitted) return;
  --node.readers;
  if (!is_dead(node)) return;
  for (const NodePtr& input : node.inputs) release(*input);
}

/// A node, and the elementwise nodes behind it that it takes in.
class Group {
 public:
  explicit Group(Node& root)
      : root_(root), elements_(domain_elements(root)), size_(program_of(root).size()) {
    add_inputs_of(root, true);
  }

  /// Says whether any node was taken in.
  bool grow() {
    bool any = false;
    for (bool grew = true; grew; any = any || grew) {
      grew = false;
      for (std::size_t i = 0; i < reached_.size(); ++i) grew = try_to_take(i) || grew;
    }
    return any;
  }

  void rewrite_root() {
    Program program;
    std::vector<NodePtr> inputs;
    program.end_at(write(root_, program, inputs));

    Step step = *root_.step;
    WordSpan rest = root_.step->attributes.words;
    take<WordSpan>(rest);
    step.attributes.words = packed(program.words());
    step.attributes.words.insert(step.attributes.words.end(), rest.begin(), rest.end());
    root_.step = std::make_shared<const Step>(std::move(step));

    for (const NodePtr& input : inputs) ++input->readers;
    root_.inputs.swap(inputs);
    for (const NodePtr& former : inputs) release(*former);
  }

 private:
  /// A node that the group reads, or has taken in.
  struct Reached {
    const NodePtr* node;
    Index own_reads = 0;  ///< By the root, and by nodes that only the group reads.
    bool is_taken = false;
    Slot slot = no_slot;
  };

  Reached* find(const NodePtr& node) {
    const auto found = std::find_if(reached_.begin(), reached_.end(),
                                    [&node](const Reached& known) { return *known.node == node; });
    return found == reached_.end() ? nullptr : &*found;
  }

  void add_inputs_of(const Node& node, bool is_own) {
    for (const NodePtr& input : node.inputs) {
      Reached* known = find(input);
      if (known == nullptr) {
        known = &reached_.emplace_back(Reached{&input});
        ++input_count_;
      }
      if (is_own) ++known->own_reads;
    }
  }

  bool try_to_take(std::size_t index) {
    const Node& node = **reached_[index].node;
    if (reached_[index].is_taken || !is_map(node)) return false;
    if (node.step->device != root_.step->device) return false;
    const bool is_own = !node.submitted && !node.held && reached_[index].own_reads == node.readers;
    if (!is_own && !node.is_recipe()) return false;

    std::size_t new_inputs = 0;
    Index new_bytes = 0;
    for (const NodePtr& input : node.inputs) {
      if (find(input) != nullptr) continue;
      ++new_inputs;
      new_bytes += input->step->bytes();
    }
    // The instruction that read the node goes, as do those for inputs that are known already.
    const ProgramView program = program_of(node);
    const std::size_t size = size_ - 1 + program.size() - (node.inputs.size() - new_inputs);
    if (size > most_instructions || input_count_ - 1 + new_inputs > most_program_inputs) {
      return false;
    }
    // The kernel computes what is the same for every element once a tile.
    const Index elements = node.step->grid.elements();
    const bool is_stretched = elements != elements_ && elements != 1;
    if (is_stretched && elements_ > few_elements) return false;
    if (!is_own || is_stretched) {
      if (repeated_cost_ + program.cost() > most_repeated_cost) return false;
      if (!is_own && new_bytes > 2 * node.step->bytes()) return false;
      repeated_cost_ += program.cost();
    }
    size_ = size;
    --input_count_;
    reached_[index].is_taken = true;
    add_inputs_of(node, is_own);
    return true;
  }

  /// Writes what `node` needs, and then the node itself.
  Slot write(const Node& node, Program& program, std::vector<NodePtr>& inputs) {
    std::array<Slot, most_program_inputs> slots{};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const NodePtr& input = node.inputs[i];
      Reached& known = *find(input);
      if (known.slot == no_slot && known.is_taken) {
        known.slot = write(*input, program, inputs);
      } else if (known.slot == no_slot) {
        known.slot = Term::input(program, std::ssize(inputs), input->step->dtype).slot();
        inputs.push_back(input);
      }
      slots[i] = known.slot;
    }
    return program.add(program_of(node), slots);
  }

  Node& root_;
  Index elements_;
  std::size_t size_;  ///< No less than the fused program's.
  std::size_t input_count_ = 0;
  Index repeated_cost_ = 0;
  boost::container::small_vector<Reached, 16> reached_;
};

/// Whether `input` is a product that could end with `reader`'s program, in place.
bool takes_epilogue(const NodePtr& input, const Node& reader) {
  const Step& step = *input->step;
  if (step.op != &product_op() && step.op != &packed_product_op()) return false;
  if (input->submitted || input->held) return false;
  if (step.device != reader.step->device) return false;
  const auto product = step.unpacked<Product>();
  return !product.symmetric && product.epilogue.empty() && step.dtype == reader.step->dtype &&
         step.grid == reader.step->grid &&
         input->readers == std::count(reader.inputs.begin(), reader.inputs.end(), input);
}

/// Turns an elementwise node into the product that it alone reads, with itself as the epilogue.
void join_product(Node& node) {
  const auto found =
      std::find_if(node.inputs.begin(), node.inputs.end(),
                   [&node](const auto& input) { return takes_epilogue(input, node); });
  if (found == node.inputs.end()) return;
  const NodePtr product = *found;
  std::vector<NodePtr> inputs = product->inputs;
  Program epilogue;
  std::array<Slot, most_program_inputs> slots{};
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const NodePtr& input = node.inputs[i];
    if (input != product) inputs.push_back(input);
    const Index position = input == product ? 0 : std::ssize(inputs) - 2;
    slots[i] = Term::input(epilogue, position, input->step->dtype).slot();
  }
  epilogue.end_at(epilogue.add(program_of(node), slots));

  Step step = *product->step;
  auto attributes = product->step->unpacked<Product>();
  attributes.epilogue = epilogue.words();
  step.attributes.words = packed(attributes);
  node.step = std::make_shared<const Step>(std::move(step));
  node.inputs = std::move(inputs);
  // Its reads of the factors have passed to `node`.
  product->readers = 0;
}

void fuse(Window& window) {
  // What is held only because a recipe remembers it can go into that recipe.
  window.find_held();
  for (std::size_t i = window.nodes.size(); i-- > 0;) {
    Node& node = *window.nodes[i];
    if (is_dead(node) || !(is_map(node) || node.step->op == &reduce_op())) continue;
    Group group(node);
    if (group.grow()) group.rewrite_root();
    if (is_map(node) && !node.is_recipe()) join_product(node);
  }
}

const PassEntry entry{"fusion", 30, fuse};

}  // namespace
}  // namespace tegula
