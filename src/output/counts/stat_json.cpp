#include "counting/result_json.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::output {
namespace {

class StatJsonView final : public StatView {
 public:
  explicit StatJsonView(Output& out) : out_{out}, json_{out} {}

  void add(const counting::Interval& interval) override {
    json_.add(interval);
    out_.spill();
  }
  void finish(const counting::StatResult& result) override { json_.finish(result); }

 private:
  Output& out_;
  counting::ResultJsonStream json_;
};

}  // namespace

std::unique_ptr<StatView> stat_json_view(Output& out) { return std::make_unique<StatJsonView>(out); }

}  // namespace hodo::output
