// This takes the place of c_py.cpp in the vendor's unit test framework. That file calls Python scripts that
// its repositories do not hold, and so TestPrecision() crashes. With this, it checks both phases' statuses.
#include <cstdio>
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

int PyScripts::GenerateInput(const std::string&) const
{
    puts("opsim: no kernel runs in a unit test, so no value is checked. `opsim-test run --source` checks them.");
    return 0;
}

// These two are reached only where a golden script exists. There are no values to hold against it.
int PyScripts::GenerateGolden(const std::string&, const std::string&, const std::string&) const { return 1; }
int PyScripts::CompareGolden(const std::string&) const { return 1; }
