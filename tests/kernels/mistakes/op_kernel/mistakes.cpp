// Each scene computes y = 2x for 250 floats, and makes one mistake if `wrong` is set.
// test_mistakes.py reads the comments at the ends of lines, which say what must be found where.
#include "mistakes_tiling.h"
#include "stage.h"

#include "core_scenes.h"
#include "memory_scenes.h"
#include "operand_scenes.h"
#include "pipe_scenes.h"
#include "queue_scenes.h"
#include "undefined_scenes.h"

extern "C" __global__ __aicore__ void mistakes(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(MistakesTiling);
    GET_TILING_DATA_WITH_STRUCT(MistakesTiling, data, tiling);
    Stage stage(x, y, GetUserWorkspace(workspace));
    for (const Scene* scene = lastScene; scene != nullptr; scene = scene->previous) {
        if (__builtin_strcmp(scene->name, data.scene) == 0) {
            scene->play(stage, data.isWrong);
        }
    }
}
