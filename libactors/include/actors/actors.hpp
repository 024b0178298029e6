#pragma once

#include "actors/communicator.hpp"
#include "actors/device.hpp"
#include "actors/dlpack.hpp"
#include "actors/error.hpp"
#include "actors/group.hpp"
#include "actors/operators.hpp"
#include "actors/options.hpp"
#include "actors/rank_context.hpp"
#include "actors/report.hpp"
#include "actors/request.hpp"
#include "actors/run.hpp"
#include "actors/task.hpp"
