// This takes the place of c_py.cpp and rts_interface.cpp in the vendor's unit test framework. They call scripts
// that its repositories lack, and allocate nothing. With this, TestPrecision() checks both phases' statuses.
#include <cstdio>
#include <fstream>
#include <string>

class PyScripts {
public:
    ~PyScripts();
    int GenerateInput(const std::string& description) const;
    int GenerateGolden(const std::string& description, const std::string& script,
                       const std::string& function) const;
    int CompareGolden(const std::string& description) const;
};

PyScripts::~PyScripts() = default;

int PyScripts::GenerateInput(const std::string& description) const
{
    puts("opsim: no kernel runs in a unit test, so no value is checked. `opsim-test run --source` checks them.");
    // The framework reads a file for each input, and deletes them all afterwards.
    constexpr int kMostInputs = 32;
    for (int input = 0; input < kMostInputs; ++input) {
        std::ofstream(description.substr(0, description.rfind('.')) + "_input_" + std::to_string(input) + ".bin");
    }
    return 0;
}

// These two are reached only where a golden script exists. There are no values to hold against it.
int PyScripts::GenerateGolden(const std::string&, const std::string&, const std::string&) const { return 1; }
int PyScripts::CompareGolden(const std::string&) const { return 1; }

// Nothing reads or writes the device's memory, so one address serves for all of it.
void* MallocDeviceMemory(unsigned long)
{
    alignas(512) static char memory;
    return &memory;
}

void FreeDeviceMemory(void*) {}
int MemcpyToDevice(const void*, void*, unsigned long) { return 0; }
int MemcpyFromDevice(void*, const void*, unsigned long) { return 0; }
int RtsInit() { return 0; }
void RtsUnInit() {}
int SynchronizeStream() { return 0; }
