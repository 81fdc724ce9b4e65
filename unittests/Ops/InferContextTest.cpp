//===- InferContextTest.cpp - What a shape rule sees ----------------------===//

#include "latten/Ops/InferContext.h"

#include <gtest/gtest.h>

using namespace latten;

namespace {

using Rule = bool (*)(InferContext &);

const TensorDesc Matrix{DType::Float32, {2, 3}};
const TensorDesc Vector{DType::Int8, {5}};
const TensorDesc Number{DType::Bool, {}};

/// An op on floats with the operands `first` and `rest`, one attribute of each
/// kind, and the results `head` and `tail`.
OpInfo makeOp(Rule rule, Arity rest = Arity::Optional,
              Arity tail = Arity::One) {
  return {"custom",
          OpClass::Assembly,
          TypeSet::Float,
          /*cost=*/0,
          /*floatOp=*/"",
          rule,
          {{"first", Arity::One}, {"rest", rest}},
          {{"fill", AttrKind::Splat},
           {"sizes", AttrKind::Ints},
           {"type", AttrKind::DType}},
          {{"head", Arity::One}, {"tail", tail}}};
}

/// Gives `first` as the head, and the last operand as the tail.
bool forwardOperands(InferContext &ctx) {
  ctx.outputTensorDesc("head") = ctx.inputTensorDesc("first");
  ctx.outputTensorDesc("tail") = *ctx.inputTensorDescs().back();
  return true;
}

/// The results of `op`, or its error.
std::string infer(const OpInfo &op, llvm::ArrayRef<const TensorDesc *> inputs,
                  llvm::ArrayRef<int64_t> attributes = {}) {
  InferContext ctx(op, inputs, attributes);
  if (!ctx.run())
    return ctx.getError().what();
  std::string text;
  for (size_t i = 0; i < ctx.numResults(); ++i)
    text += toText(i ? " " : "", ctx.result(i));
  return text;
}

Error::Kind errorKindOf(const OpInfo &op, const TensorDesc &input) {
  const TensorDesc *inputs[] = {&input};
  InferContext ctx(op, inputs, {});
  EXPECT_FALSE(ctx.run());
  return ctx.getError().kind();
}

static_assert(std::is_same_v<decltype(std::declval<InferContext &>()
                                          .inputTensorDesc("first")),
                             const TensorDesc &>,
              "a rule cannot change its inputs");

TEST(InferContextTest, OptionalInput) {
  OpInfo op = makeOp([](InferContext &ctx) {
    ctx.outputTensorDesc("head").shape = {int64_t(ctx.inputSize("rest"))};
    ctx.outputTensorDesc("tail") =
        ctx.inputTensorDesc(ctx.hasInput("rest") ? "rest" : "first");
    return true;
  });
  EXPECT_EQ(infer(op, {&Matrix}), "float32[0] float32[2, 3]");
  EXPECT_EQ(infer(op, {&Matrix, &Vector}), "float32[1] int8[5]");
}

TEST(InferContextTest, VariadicInputsAndOutputs) {
  Rule reverse = [](InferContext &ctx) {
    size_t count = ctx.inputSize("rest");
    for (size_t i = 0; i < count; ++i)
      ctx.outputTensorDesc("tail", count - 1 - i) =
          ctx.inputTensorDesc("rest", i);
    ctx.outputTensorDesc("head") = ctx.inputTensorDesc("first");
    return true;
  };
  OpInfo op = makeOp(reverse, Arity::Variadic, Arity::Variadic);
  EXPECT_EQ(infer(op, {&Matrix, &Vector}), "float32[2, 3] int8[5]");
  EXPECT_EQ(infer(op, {&Matrix, &Vector, &Vector, &Number}),
            "float32[2, 3] bool[] int8[5] int8[5]");
}

TEST(InferContextTest, ChecksTheOperandCount) {
  EXPECT_EQ(infer(makeOp(forwardOperands), {}),
            "custom(): cannot take 0 operands");
  for (Arity arity : {Arity::One, Arity::Variadic})
    EXPECT_EQ(infer(makeOp(forwardOperands, arity), {&Matrix}),
              "custom(float32[2, 3]): cannot take 1 operands");
  EXPECT_EQ(infer(makeOp(forwardOperands), {&Matrix, &Vector, &Number}),
            "custom(float32[2, 3], int8[5], bool[]): cannot take 3 operands");
}

TEST(InferContextTest, ChecksTheElementType) {
  OpInfo op = makeOp(forwardOperands);
  EXPECT_EQ(infer(op, {&Vector}),
            "custom(int8[5]): 'first' must hold floats, not int8");
  EXPECT_EQ(errorKindOf(op, Vector), Error::Kind::Type);
}

TEST(InferContextTest, TypedAttributes) {
  OpInfo op = makeOp([](InferContext &ctx) {
    const Attributes &attrs = ctx.attrs();
    EXPECT_EQ(attrs.getSplat("fill").bits, UINT64_MAX);
    ctx.outputTensorDesc("head") = attrs.getSplat("fill").desc;
    ctx.outputTensorDesc("tail") = {attrs.getDType("type"),
                                    attrs.getDims("sizes")};
    return true;
  });
  EXPECT_EQ(infer(op, {&Matrix},
                  PackedAttrs(Splat{Vector, UINT64_MAX}, Shape{4, 0, 6},
                              DType::UInt16)),
            "int8[5] uint16[4, 0, 6]");
  EXPECT_EQ(
      infer(op, {&Matrix},
            PackedAttrs(Splat{Number, UINT64_MAX}, Shape{}, DType::Int64)),
      "bool[] int64[]");

  PackedAttrs packed(int64_t(-3), int64_t(true));
  Attributes scatter(OpKind::Scatter, packed);
  EXPECT_EQ(scatter.getInt("axis"), -3);
  EXPECT_TRUE(scatter.getFlag("accumulate"));
}

TEST(InferContextTest, UnsetOutputIsAnError) {
  const std::pair<Rule, std::string> rows[] = {
      {[](InferContext &) { return true; }, "head"},
      {[](InferContext &ctx) {
         ctx.outputTensorDesc("head") = Matrix;
         return true;
       },
       "tail"},
      {[](InferContext &ctx) {
         ctx.outputTensorDesc("tail", 2) = Matrix;
         return forwardOperands(ctx);
       },
       "tail"}};
  for (const auto &[rule, name] : rows) {
    OpInfo op = makeOp(rule, Arity::Optional, Arity::Variadic);
    EXPECT_EQ(infer(op, {&Matrix}),
              toText("custom(float32[2, 3]): the shape rule left output '",
                     name, "' unset"));
    EXPECT_EQ(errorKindOf(op, Matrix), Error::Kind::Internal);
  }
}

TEST(InferContextTest, InvalidOutputIsAnError) {
  OpInfo op = makeOp([](InferContext &ctx) {
    forwardOperands(ctx);
    ctx.outputTensorDesc("tail").shape.append(MaxElements);
    return true;
  });
  EXPECT_EQ(errorKindOf(op, Matrix), Error::Kind::Value);
}

TEST(InferContextTest, RejectionNamesTheCall) {
  OpInfo op = makeOp(
      [](InferContext &ctx) {
        return ctx.reject<Error::Kind::Index>("no ", ctx.inputSize("rest"));
      },
      Arity::Variadic);
  std::vector<const TensorDesc *> inputs(100, &Number);
  inputs[0] = &Matrix;
  EXPECT_EQ(infer(op, inputs), "custom(float32[2, 3], bool[], bool[], bool[], "
                               "bool[], bool[], ...): no 99");
}

TEST(InferContextTest, RunsTheRulesOfTheOpTable) {
  EXPECT_EQ(infer(getOpInfo(OpKind::SplitByRef), {&Matrix},
                  PackedAttrs(int64_t(1), Shape{1, 0, 2})),
            "float32[2, 1] float32[2, 0] float32[2, 2]");
  EXPECT_EQ(infer(getOpInfo(OpKind::Concat), {&Vector, &Vector, &Vector},
                  PackedAttrs(int64_t(0))),
            "int8[15]");
  EXPECT_EQ(
      infer(getOpInfo(OpKind::Sum), {&Matrix, &Matrix}, PackedAttrs(Shape{0})),
      "float32[3]");
}

} // namespace
