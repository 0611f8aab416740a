// Everything that CANN's opdev/ headers give to op_api code.
#pragma once
#define OPSIM_OP_API

// Users' code relies on the standard headers that CANN's own happen to include.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <complex>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "opsim/op_api/device.h"
#include "opsim/op_api/executor.h"
#include "opsim/op_api/launching.h"
#include "opsim/op_api/logging.h"
#include "opsim/op_api/utilities.h"
#include "opsim/tensor.h"
