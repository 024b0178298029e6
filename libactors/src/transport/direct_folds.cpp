#include "transport/direct_folds.hpp"

#include "transport/tuning.hpp"

#include <utility>

namespace actors::detail {

namespace {

/// Calls `work(byte offset, count)` for each block of `elements`.
template <class Work>
void each_block(std::size_t element_size, slice elements, Work work) {
  std::size_t block = elements.size() * element_size <= fold_block::bytes
                          ? elements.size()
                          : fold_block::capacity(element_size);
  for (std::size_t first = elements.begin; first < elements.end; first += block)
    work(first * element_size, std::min(block, elements.end - first));
}

void fold(const reducer& op, const all_peer_buffers& all, std::size_t at, std::size_t count,
          std::byte* out) {
  int last = all.size() - 1;
  if (last < 0) {
    op.identity(out, count);
    return;
  }
  if (last == 0) {
    op.start(out, all[0].in + at, count);
  } else if (last == 1) {
    op.pair(out, all[0].in + at, all[1].in + at, count);
  } else {
    fold_block total{op.element_size()};
    op.pair(total.data(), all[0].in + at, all[1].in + at, count);
    for (int member = 2; member < last; ++member)
      op.add(total.data(), total.data(), all[member].in + at, count);
    op.add(out, total.data(), all[last].in + at, count);
  }
  op.finish(out, count);
}

void exclusive_scan_block(const reducer& op, const all_peer_buffers& all, std::size_t at,
                          std::size_t count) {
  fold_block first{op.element_size()};
  fold_block second{op.element_size()};
  std::byte* before = first.data();
  std::byte* through = second.data();
  op.start(before, all[0].in + at, count);
  op.identity(all[0].out + at, count);
  for (int member = 1; member < all.size(); ++member) {
    if (member + 1 < all.size())
      op.add(through, before, all[member].in + at, count);
    copy_bytes(all[member].out + at, before, count * op.element_size());
    std::swap(before, through);
  }
}

} // namespace

void fold_into_one(const call& mine, const all_peer_buffers& all, std::size_t offset,
                   std::byte* out, slice elements) {
  reducer op{mine.args.op, *mine.args.type, all.size()};
  each_block(op.element_size(), elements, [&](std::size_t at, std::size_t count) {
    fold(op, all, offset + at, count, out + at);
  });
}

void fold_into_all(const call& mine, const all_peer_buffers& all, int rank, slice elements) {
  reducer op{mine.args.op, *mine.args.type, all.size()};
  each_block(op.element_size(), elements, [&](std::size_t at, std::size_t count) {
    std::byte* total = all[rank].out + at;
    fold(op, all, at, count, total);
    for (int member = 0; member < all.size(); ++member)
      copy_bytes(all[member].out + at, total, count * op.element_size());
  });
}

void fold_onto(const call& mine, const all_peer_buffers& all, slice members, std::byte* total,
               slice elements) {
  reducer op{mine.args.op, *mine.args.type, all.size()};
  std::size_t at = elements.begin * op.element_size();
  for (auto member = static_cast<int>(members.begin); std::cmp_less(member, members.end);
       ++member) {
    if (member == 0)
      op.start(total + at, all[0].in + at, elements.size());
    else
      op.add(total + at, total + at, all[member].in + at, elements.size());
  }
  if (std::cmp_equal(members.end, all.size()))
    op.finish(total + at, elements.size());
}

void scan_into_all(const call& mine, const all_peer_buffers& all, slice elements) {
  reducer op{mine.args.op, *mine.args.type, all.size()};
  each_block(op.element_size(), elements, [&](std::size_t at, std::size_t count) {
    if (mine.args.what == operation::exclusive_scan) {
      exclusive_scan_block(op, all, at, count);
      return;
    }
    op.start(all[0].out + at, all[0].in + at, count);
    for (int member = 1; member < all.size(); ++member)
      op.add(all[member].out + at, all[member - 1].out + at, all[member].in + at, count);
  });
}

} // namespace actors::detail
