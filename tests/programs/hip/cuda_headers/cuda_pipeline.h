// HIP has no asynchronous copies, so these copy at once.
#pragma once

#define __pipeline_memcpy_async __builtin_memcpy
#define __pipeline_commit()
#define __pipeline_wait_prior(groups)
