// `EXPORT_KERNEL(name)`, after a kernel, lets the device find and call it.
#pragma once

#include <utility>

#include "launch.h"

template <auto kernel>
struct Caller;

template <class... Parameters, void (*kernel)(Parameters...)>
struct Caller<kernel> {
  static constexpr unsigned long sizes[] = {sizeof(Parameters)...};

  template <std::size_t... i>
  static void unpack(void** arguments, std::index_sequence<i...>) {
    kernel(*static_cast<Parameters*>(arguments[i])...);
  }

  static void call(void** arguments) {
    unpack(arguments, std::index_sequence_for<Parameters...>());
  }

  static constexpr Entry entry = {sizeof...(Parameters), sizes, call};
};

#define EXPORT_KERNEL(name) \
  extern "C" __attribute__((visibility("default"))) const Entry entry_##name = Caller<name>::entry;
