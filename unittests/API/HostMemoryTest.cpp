//===- HostMemoryTest.cpp - Borrowed and exported memory ------------------===//

#include "latten/Latten.h"

#include <gtest/gtest.h>

using namespace latten;
using Floats = std::vector<float>;

TEST(HostMemory, BorrowedMemoryIsReadInPlaceAndNeverWritten) {
  Floats values = {0, 1, 2, 3, 4, 5, 6};
  Tensor x = Tensor::borrow({&values[3], {DType::Float32, {3, 2}}, {{-1, 3}}});
  Tensor row = x[0];
  EXPECT_EQ(x.data(), &values[3]);
  x += 10;
  EXPECT_EQ(x.toVector<float>(), (Floats{13, 16, 12, 15, 11, 14}));
  EXPECT_EQ(row.toVector<float>(), (Floats{13, 16}));
  EXPECT_EQ(values, (Floats{0, 1, 2, 3, 4, 5, 6}));
}

TEST(HostMemory, ResultsDoNotAliasBorrowedMemory) {
  DeviceScope onCPU(Device::cpu());
  auto values = std::make_shared<Floats>(Floats{1, 2});
  Tensor x =
      Tensor::borrow({values->data(), {DType::Float32, {2}}, {}, values});
  Tensor copy = clone(x), assigned = zeros({2}), doubled = x * 2;
  assigned.assign(x);
  x = copy;
  materialize({copy, assigned, doubled});
  EXPECT_EQ(*values, (Floats{1, 2}));
  EXPECT_EQ(values.use_count(), 1);
  (*values)[0] = 7;
  EXPECT_EQ(copy.toVector<float>(), (Floats{1, 2}));
  EXPECT_EQ(assigned.toVector<float>(), (Floats{1, 2}));
}

TEST(HostMemory, AnExportKeepsItsValues) {
  Tensor x = fromVector<float>({1, 2, 3});
  HostArray shared = toHost(x[Slice{1}]);
  x += 1;
  EXPECT_EQ(x.toVector<float>(), (Floats{2, 3, 4}));
  EXPECT_EQ(fromHost(shared).toVector<float>(), (Floats{2, 3}));
}

TEST(HostMemory, OverlappingOrMisalignedElementsCanOnlyBeCopied) {
  Floats values = {0, 1, 2};
  HostArray sliding{values.data(), {DType::Float32, {2, 2}}, {{1, 1}}};
  EXPECT_THROW(Tensor::borrow(sliding), Error);
  EXPECT_EQ(fromHost(sliding).toVector<float>(), (Floats{0, 1, 1, 2}));
  const char *bytes = reinterpret_cast<char *>(values.data());
  EXPECT_THROW(Tensor::borrow({bytes + 1, {DType::Float32, {1}}}), Error);
  EXPECT_THROW(fromHost({nullptr, {DType::Float32, {1}}}), Error);
}
