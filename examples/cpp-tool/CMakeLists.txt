# cmake -B build -DCMAKE_PREFIX_PATH="$(hipx prefix)" && cmake --build build
# hipx run build/libbudget.so -- ./app
cmake_minimum_required(VERSION 3.16)
project(budget CXX)

find_package(hipx REQUIRED)
add_library(budget SHARED budget.cpp)
target_link_libraries(budget PRIVATE hipx::sdk)
