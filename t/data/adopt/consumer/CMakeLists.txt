# A project outside the tree that uses every part of valkern's package.
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(valkern 1.0 REQUIRED COMPONENTS shared static)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE valkern::valkern)
add_executable(static main.c)
target_link_libraries(static PRIVATE valkern::static)
if(WITH_CXX)
    enable_language(CXX)
    add_executable(cxx main.cc)
    target_link_libraries(cxx PRIVATE valkern::valkern)
endif()
if(TARGET valkern::fortran)
    enable_language(Fortran)
    add_executable(fortran main.f90)
    target_link_libraries(fortran PRIVATE valkern::fortran)
endif()

valkern_add_pack(kernels ARCH 90
    WARM fill.cu fill width=32
    WARM put.cu "put<int,{n}>" n=1,2)

add_library(rules INTERFACE)
target_include_directories(rules INTERFACE rules)
target_compile_definitions(rules INTERFACE ORDER=3 "REAL=unsigned short")
target_link_libraries(shared PRIVATE rules)
valkern_add_pack(inherited ARCH 90 LIKE shared WARM ruled.cu "ruled<{n}>" n=5)
