// Found only through the include folders of a CMake target.
#define POINTS (ORDER + 1)
