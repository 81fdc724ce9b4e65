//===- LSTM.cpp - Long short-term memory ----------------------------------===//

#include "Composites.h"
#include "Initialization.h"

using namespace latten;
using namespace latten::nn;

/// The input, forget, cell and output gates, in this order.
static constexpr int64_t NumGates = 4;

LSTM::LSTM(int64_t inputs, int64_t width, const LSTMOptions &options)
    : options(options) {
  checkSizes("LSTM", {options.numLayers, inputs, width});
  composite::checkFraction(Call("LSTM", {inputs, width}), "the dropout",
                           options.dropout);
  int64_t directions = options.bidirectional ? 2 : 1;
  int64_t rows = NumGates * width;
  for (int64_t index = 0; index < options.numLayers * directions; ++index) {
    int64_t layer = index / directions;
    auto draw = [&](const char *name, const Shape &shape,
                    bool isWanted) -> Tensor & {
      return addParameter(
          toText(name, "_l", layer, index % directions ? "_reverse" : ""),
          isWanted ? drawWeights(shape, width) : Tensor());
    };
    cells.push_back(
        {draw("weight_ih", {rows, layer ? directions * width : inputs}, true),
         draw("weight_hh", {rows, width}, true),
         draw("bias_ih", {rows}, options.hasBias),
         draw("bias_hh", {rows}, options.hasBias)});
  }
}

LSTM::Result LSTM::Cell::run(const Tensor &x, State state,
                             bool isReversed) const {
  // The inputs' share of every step is one product.
  std::vector<Tensor> steps = unstack(linear(x, inputWeight, inputBias));
  for (size_t count = 0; count < steps.size(); ++count) {
    Tensor &step = steps[isReversed ? steps.size() - 1 - count : count];
    std::vector<Tensor> gates = splitEvenly(
        step + linear(state.hidden, hiddenWeight, hiddenBias), NumGates, -1);
    state.cell = nn::sigmoid(gates[1]) * state.cell +
                 nn::sigmoid(gates[0]) * tanh(gates[2]);
    step = state.hidden = nn::sigmoid(gates[3]) * tanh(state.cell);
  }
  return {stack(steps), state};
}

LSTM::Result LSTM::operator()(const Tensor &x, const State &initial) const {
  Call call("LSTM", {x, initial.hidden, initial.cell});
  int64_t inputs = cells[0].inputWeight.size(1);
  if (x.rank() != 3 || x.size(2) != inputs || x.size(options.batchFirst) == 0)
    call.reject("needs an input ",
                options.batchFirst ? "[batch, length, " : "[length, batch, ",
                inputs, "] of at least one step");
  Tensor sequence = options.batchFirst ? transpose(x, 0, 1) : x;
  Shape shape = {std::ssize(cells), sequence.size(1),
                 cells[0].hiddenWeight.size(1)};
  auto splitState = [&](const Tensor &state) {
    if (state.defined() && state.shape() != shape)
      call.reject("each part of the state must have the shape ", shape);
    return unstack(state.defined() ? state
                                   : zeros(shape, x.dtype(), x.device()));
  };
  std::vector<Tensor> hidden = splitState(initial.hidden),
                      cell = splitState(initial.cell);

  size_t directions = options.bidirectional ? 2 : 1;
  for (size_t first = 0; first < cells.size(); first += directions) {
    if (first > 0)
      sequence = dropout(sequence, options.dropout, isTraining());
    std::vector<Tensor> outputs;
    for (size_t i = first; i < first + directions; ++i) {
      Result result = cells[i].run(sequence, {hidden[i], cell[i]},
                                   /*isReversed=*/i > first);
      outputs.push_back(result.output);
      hidden[i] = result.state.hidden;
      cell[i] = result.state.cell;
    }
    sequence = concat(outputs, -1);
  }
  return {options.batchFirst ? transpose(sequence, 0, 1) : sequence,
          {stack(hidden), stack(cell)}};
}
