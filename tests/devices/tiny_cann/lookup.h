// What CANN answers when a binary is missing, and its like for other causes. TINY_FAULT picks one for int32.
#pragma once
#include "objects.h"

struct Answer {
    const char* fault;
    int status, launch_status;
    const char* message;  // the first phase leaves it, even if only the launch fails
};

#define LINE(code, text) "[PID: 7] 2026-01-02-03:04:05.006.007 Error(" code "): " text "\n"
#define INNER(text) "EZ9999: Internal error!\nEZ9999" LINE("EZ9999", " " text)
const Answer kAnswers[] = {
    {"no-config", 561103, 0, LINE("EZ1013", "Add has no JSON file.")},
    {"no-config-at-launch", 0, 561000, LINE("EZ1013", "Add has no JSON file.")},
    {"no-config-in-cann-8", 561103, 0, INNER("Parse dynamic kernel config fail.")},
    {"no-binaries", 561103, 0, INNER("Op Add does not has any binary.")},
    {"no-binaries-at-launch", 0, 561000, INNER("Op Add does not has any binary.")},
    {"no-package", 561112, 0, ""},
    {"no-opp-path", 561107, 0, LINE("EZ1002", "ASCEND_OPP_PATH is not set.")},
    {"generated-unlisted", 161001, 0, LINE("EZ1009", "Add is in no binary_info_config.json.")},
    {"generated-other-soc", 561003, 0, LINE("EZ1009", "No AddConfig names this SoC.")},
    {"no-dtype", 561103, 0, LINE("EZ1009", "The dtype or format is not in the OpDef.")},
    {"no-dtype-at-launch", 0, 561000, LINE("EZ1009", "The dtype or format is not in the OpDef.")},
    {"no-dtype-in-cann-8", 561103, 0, INNER("Cannot find bin of op Add, integral key 0/1.")},
    {"no-dtype-at-launch-in-cann-8", 0, 561000, INNER("Cannot find binary for op Add.")},
    {"generated-no-dtype", 561003, 0, LINE("EZ1009", "binary_info_config.json lacks the key.")},
    {"inner-refusal", 561103, 0, LINE("EZ1001", "The shapes of the copy differ.")},
    {"inner-null", 561103, 0, INNER("addOut != nullptr does not hold.")},
    {"inner-silent", 561103, 0, ""},
    {"tiling", 561103, 0, LINE("EZ1008", "Tiling failed.") "        Kernel GetWorkspace failed.\n"},
    {"tiling-at-launch", 0, 561000, LINE("EZ1008", "Tiling failed.") "        Kernel Run failed.\n"},
    {"strided-refusal", 561000, 0, LINE("EZ1009", "Input 0 is a non-contiguous tensor.")},
    {"outside-the-op-def", 161002, 0, LINE("EZ1009", "The dtype or format is not in the OpDef.")},
};

inline const Answer* answer_for(const Tensor& self) {
    static const Answer silent = {"", 561103, 0, ""};
    static const Answer noisy = {"", 0, 0, INNER("Cannot find binary for op Add.")};
    if (is_set("TINY_FAULT", "stale-message")) return self.dtype == 3 ? &silent : &noisy;
    for (const Answer& answer : kAnswers) {
        if (self.dtype == 3 && is_set("TINY_FAULT", answer.fault)) return &answer;
    }
    return nullptr;
}
