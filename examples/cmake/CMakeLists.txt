# Builds two kernels into one code object, with their waits repaired on the way. No ROCm is needed:
#   cmake -S . -B build -DCMAKE_C_COMPILER=clang && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(kernels C)

# The whole set-up. A project that enables HIP sets CMAKE_HIP_COMPILER_LAUNCHER.
set(CMAKE_C_COMPILER_LAUNCHER gcnasm-wait-cc)

set(GPU_FLAGS --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib)

# CMake has no OpenCL language, so the C rules compile both files.
set_source_files_properties(hidden_load.cl PROPERTIES LANGUAGE C COMPILE_OPTIONS "-xcl")
set_source_files_properties(copy.s PROPERTIES LANGUAGE C COMPILE_OPTIONS "-xassembler-with-cpp")
add_library(objects OBJECT hidden_load.cl copy.s)
target_compile_options(objects PRIVATE ${GPU_FLAGS} -O2)

add_custom_command(
  OUTPUT kernels.hsaco
  COMMAND ${CMAKE_C_COMPILER} --target=amdgcn-amd-amdhsa $<TARGET_OBJECTS:objects> -o kernels.hsaco
  DEPENDS objects $<TARGET_OBJECTS:objects>
  COMMAND_EXPAND_LISTS)
add_custom_target(kernels ALL DEPENDS kernels.hsaco)
