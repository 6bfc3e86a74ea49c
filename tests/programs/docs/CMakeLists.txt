# Stands in for the user's project in the documentation's examples. Its one test is a program that is already built.
cmake_minimum_required(VERSION 3.20)
project(app NONE)
include(CTest)
add_test(NAME app COMMAND ${CMAKE_SOURCE_DIR}/app)
