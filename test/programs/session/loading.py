"""usage: loading.py extension|ctypes LIBRARY, or loading.py pool LIBRARY PYTHON METHOD..."""
import ctypes
import multiprocessing
import sys


def is_hooked(library):
    name_of = ctypes.CDLL(library).hipGetErrorName
    name_of.restype = ctypes.c_char_p
    return name_of(0) != b"hipSuccess"


def main(case, library):
    if case == "extension":
        assert ctypes.CDLL(library).extensionRun() == 42
        with open("/proc/self/maps") as maps:
            print(*{line.split()[-1] for line in maps if "libamdhip64" in line}, flush=True)
    elif case == "ctypes":
        assert ctypes.CDLL(library).hipMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(8)) == 0
    else:
        print("parent", is_hooked(library), flush=True)
        multiprocessing.set_executable(sys.argv[3])
        for method in sys.argv[4:]:
            with multiprocessing.get_context(method).Pool(2) as pool:
                print(method, *pool.map(is_hooked, [library] * 4), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:3])
