#pragma once

/// Marks what the shared library exports. Everything else in it is hidden.
#define ACTORS_EXPORT [[gnu::visibility("default")]]
