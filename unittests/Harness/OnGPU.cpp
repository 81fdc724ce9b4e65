//===- OnGPU.cpp - Runs a test program on the first GPU -------------------===//
//
// Where there is none, it says why, and gives the status that ctest takes for a
// skip.
//
//===----------------------------------------------------------------------===//

#include "latten/Latten.h"

#include <cstdio>
#include <cstdlib>
#include <unistd.h>

using namespace latten;

int main(int, char **argv) {
  try {
    materialize(fromVector<float>({1}).to(Device::cuda(0)));
  } catch (const Error &error) {
    std::printf("%s\n", error.what());
    return Device::countCUDA() == 0 ? 77 : 1;
  }
  setenv("LATTEN_DEVICE", "cuda:0", /*overwrite=*/1);
  execv(argv[1], argv + 1);
  std::perror(argv[1]);
  return 1;
}
