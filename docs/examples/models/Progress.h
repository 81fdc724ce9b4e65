//===- Progress.h - A progress bar and a loss curve -------------*- C++ -*-===//

#ifndef LATTEN_EXAMPLES_MODELS_PROGRESS_H
#define LATTEN_EXAMPLES_MODELS_PROGRESS_H

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <vector>

inline void showProgress(const std::vector<float> &losses, size_t steps) {
  constexpr int width = 40;
  std::string bar(width * losses.size() / steps, '#');
  std::fprintf(stderr, "\r[%-*s] step %zu of %zu, loss %.4f ", width,
               bar.c_str(), losses.size(), steps, losses.back());
}

/// Writes an SVG file, with a line across for each whole unit of loss.
inline void drawLosses(const std::filesystem::path &path,
                       const std::vector<float> &losses) {
  constexpr int left = 60, bottom = 320, width = 560, height = 300,
                mostLoss = 6;
  auto toY = [&](float loss) { return bottom - height * loss / mostLoss; };
  std::ofstream svg(path);
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='350' "
         "font-family='sans-serif' font-size='13' text-anchor='end'>\n"
         "<rect width='640' height='350' fill='white'/>\n";
  for (int loss = 0; loss <= mostLoss; ++loss)
    svg << "<path stroke='#ddd' d='M" << left << ' ' << toY(loss) << 'h'
        << width << "'/><text x='" << left - 8 << "' y='" << toY(loss) + 4
        << "'>" << (loss == mostLoss ? "loss " : "") << loss << "</text>\n";
  svg << "<text x='" << left + width << "' y='" << bottom + 20 << "'>step "
      << losses.size()
      << "</text>\n<polyline fill='none' stroke='#1565c0' points='";
  for (size_t step = 0; step < losses.size(); ++step)
    svg << left + width * (step + 1.0) / losses.size() << ','
        << toY(losses[step]) << ' ';
  if (!(svg << "'/>\n</svg>" << std::endl))
    throw std::runtime_error("cannot write " + path.string());
}

#endif // LATTEN_EXAMPLES_MODELS_PROGRESS_H
