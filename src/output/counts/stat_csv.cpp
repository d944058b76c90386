#include "output/counts/stat_view.hpp"
#include "results/result_csv.hpp"

namespace hodo::output {
namespace {

class StatCsvView final : public StatView {
 public:
  explicit StatCsvView(Output& out) : out_{out} { results::write_csv_heading(out); }

  void add(const results::Interval& interval) override {
    results::write_csv_rows(out_, interval);
    out_.flush();
  }
  void finish(const results::StatResult& result) override { results::write_csv_rows(out_, result); }

 private:
  Output& out_;
};

}  // namespace

std::unique_ptr<StatView> stat_csv_view(Output& out) { return std::make_unique<StatCsvView>(out); }

}  // namespace hodo::output
