#include "counting/result_csv.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::output {
namespace {

class StatCsvView final : public StatView {
 public:
  explicit StatCsvView(Output& out) : out_{out} { counting::write_csv_heading(out); }

  void add(const counting::Interval& interval) override {
    counting::write_csv_rows(out_, interval);
    out_.flush();
  }
  void finish(const counting::StatResult& result) override { counting::write_csv_rows(out_, result); }

 private:
  Output& out_;
};

}  // namespace

std::unique_ptr<StatView> stat_csv_view(Output& out) { return std::make_unique<StatCsvView>(out); }

}  // namespace hodo::output
