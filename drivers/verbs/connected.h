/* connected.h: setting up the reliable connections, and handing out their completions. */
#pragma once
#include "adapter.h"

extern const struct protocol connected_protocol;
