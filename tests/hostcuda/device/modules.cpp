// Loading kernels, which g++ has made into shared libraries, and launching them.
#include <dlfcn.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "streams.h"
#include "threads.h"

namespace {

struct Module {
  void* library;
  long launches;
};

struct Function {
  Module* module;
  const Entry* entry;
};

// Modules are never unloaded, since a graph may outlive CuPy's handle to one.
std::map<std::string, Module> modules;

}  // namespace

EXPORT Status cuModuleLoad(Module** module, const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) {
    std::fprintf(stderr, "%s\n", dlerror());
    return InvalidKernelImage;
  }
  *module = &modules[path];
  (*module)->library = library;
  return Success;
}

EXPORT Status cuModuleGetFunction(Function** function, Module* module, const char* name) {
  void* entry = dlsym(module->library, (std::string("entry_") + name).c_str());
  if (!entry) return SymbolNotFound;
  *function = new Function{module, static_cast<const Entry*>(entry)};
  return Success;
}

EXPORT Status cuLaunchKernel(const Function* function, unsigned blocks, unsigned grid_y,
                             unsigned grid_z, unsigned threads, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, Stream stream, char** arguments, void**) {
  if (blocks == 0 || threads == 0 || threads > max_block_size) return InvalidValue;
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1) return NotSupported;
  if (shared_bytes != 0) return NotSupported;

  // A launch takes its arguments by value, which is why a graph replays stale scalars.
  const Entry* entry = function->entry;
  std::vector<std::vector<char>> values;
  for (int i = 0; i < entry->arity; ++i) {
    values.emplace_back(arguments[i], arguments[i] + entry->sizes[i]);
  }
  return submit(stream, [=, module = function->module]() mutable {
    std::vector<void*> addresses;
    for (auto& value : values) addresses.push_back(value.data());
    ++module->launches;
    run_grid(*entry, addresses.data(), blocks, threads);
  });
}

EXPORT long count_launches(const char* path) { return modules[path].launches; }
