#include "output/counts/stat_view.hpp"
#include "results/result_json.hpp"

namespace hodo::output {
namespace {

class StatJsonView final : public StatView {
 public:
  explicit StatJsonView(Output& out) : out_{out}, json_{out} {}

  void add(const results::Interval& interval) override {
    json_.add(interval);
    out_.spill();
  }
  void finish(const results::StatResult& result) override { json_.finish(result); }

 private:
  Output& out_;
  results::ResultJsonStream json_;
};

}  // namespace

std::unique_ptr<StatView> stat_json_view(Output& out) { return std::make_unique<StatJsonView>(out); }

}  // namespace hodo::output
