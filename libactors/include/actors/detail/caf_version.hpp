#pragma once

// What differs between CAF 0.17 and 1.x in the library's public headers.

#include <caf/config.hpp>
#include <caf/typed_actor.hpp>

// CAF 1.1.0 gets its CAF_VERSION wrong, and 0.17 has no CAF_VERSION_MAJOR.
#if (defined(CAF_VERSION_MAJOR) && CAF_VERSION_MAJOR >= 1) || CAF_VERSION >= 10000
#define ACTORS_CAF_1 1
#elif CAF_VERSION >= 1700 && CAF_VERSION < 1800
#define ACTORS_CAF_1 0
#else
#error "libactors needs CAF 0.17 or 1.x"
#endif

namespace actors::detail {

/// A typed actor's promise to answer `Arguments` with a `Reply`, which may be void.
template <class Reply, class... Arguments>
struct caf_signature {
#if ACTORS_CAF_1
  using type = caf::result<Reply>(Arguments...);
#else
  using type = typename caf::replies_to<Arguments...>::template with<Reply>;
#endif
};

} // namespace actors::detail
