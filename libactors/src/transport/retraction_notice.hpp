#pragma once

namespace actors::detail {

/// Tells a rank to read its transfer lane from the world rank `from`, where a `retraction` is on
/// its way. It goes as an actor message, because a rank with no calls does not look at its links.
struct retraction_notice {
  int from = 0;
};

} // namespace actors::detail
