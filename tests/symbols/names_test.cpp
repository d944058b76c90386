#include "symbols/names.hpp"

#include <fmt/format.h>

#include "support/support.hpp"

namespace hodo::symbols {
namespace {

TEST(Demangle, ReadsCppAndBothRustSchemes) {
  EXPECT_EQ(demangle("_ZN3app12sort_numbersERNS_6RandomE"), "app::sort_numbers(app::Random&)");
  EXPECT_EQ(demangle("_ZN3app4workEv.cold"), "app::work() [clone .cold]");
  EXPECT_EQ(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(demangle("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42"),
            "core::ptr::drop_in_place<u8>");
  EXPECT_EQ(demangle("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
}

TEST(Demangle, ReadsDAndOcamlAndJava) {
  EXPECT_EQ(demangle("_D4shop5priceFiZi"), "shop.price(int)");
  EXPECT_EQ(demangle("camlShop__$2b$2a_83"), "Shop.+*_83");
  EXPECT_EQ(demangle("Ljava/lang/String;indexOf([[BLjava/util/List;I)I"),
            "java.lang.String.indexOf(byte[][], java.util.List, int)");
  for (const char* name : {"caml_alloc", "Lookup", "L;(", "La;b([", "_DYNAMIC"}) EXPECT_EQ(demangle(name), name);
}

TEST(Demangle, LeavesOtherNamesAlone) {
  for (const auto* name : {"", "main", "i", "_Z", "_Zebra", "_Reset", "cfree@GLIBC_2.2.5"})
    EXPECT_EQ(demangle(name), name);
}

TEST(Demangle, TakesNamesOfSeveralThousandBytes) {
  std::string mangled = "_Z1f";
  for (int i = 0; i < 300; ++i) mangled += fmt::format("8Type{:04}", i);
  EXPECT_TRUE(demangle(mangled).ends_with("Type0298, Type0299)"));
}

TEST(Demangle, GivesUpOnANameThatExpandsExponentially) {
  std::string mangled = "_Z1f1pIiiE";
  for (const char previous : std::string_view{"0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"})
    mangled += fmt::format("S_IS{0}_S{0}_E", previous);
  EXPECT_EQ(demangle(mangled), mangled);
}

TEST(Shorten, DropsReturnTypesParametersAndLongTemplateArguments) {
  const std::pair<const char*, const char*> cases[] = {
      {"unsigned long app::stage<82ul>(app::Random&, unsigned long, int)", "app::stage<82ul>"},
      {"std::vector<int, std::allocator<int> >::size() const", "std::vector<…>::size"},
      {"void (anonymous namespace)::run<int>(int) [clone .cold]", "(anonymous namespace)::run<int> [clone .cold]"},
      {"main(int)::{lambda(int, char)#1}::operator()(int, char) const", "main::{lambda#1}::operator()"},
      {"std::ostream& std::operator<< <std::char_traits<char> >(std::ostream&, char const*)", "std::operator<<<…>"},
      {"bool operator< <int>(Box<int> const&, Box<int> const&)", "operator<<int>"},
      {"Pointer<std::pair<int, long long> >::operator->() &&", "Pointer<…>::operator->"},
      {"operator new(unsigned long)@plt", "operator new@plt"},
      {"Flag::operator unsigned int() const", "Flag::operator unsigned int"},
      {"non-virtual thunk to Stream::~Stream()", "non-virtual thunk to Stream::~Stream"},
      {"decltype ({parm#1}+(1)) next<int>(int)", "next<int>"},
      {"std::enable_if<((1)>(2)), void>::type f<1>()", "f<1>"},
      {"<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop"},
      {"core::ptr::drop_in_place<alloc::boxed::Box<dyn Fn() -> u8>>", "core::ptr::drop_in_place<…>"},
  };
  for (const auto& [full, shortened] : cases) EXPECT_EQ(shorten(full), shortened);
}

TEST(Shorten, LeavesOtherLanguagesAndBrokenNamesAlone) {
  for (const auto* name :
       {"main.(*Server).Serve", "JS:*fib /tmp/a.js:1:13", "py::<module>:/tmp/a.py", "f<(", "a>b(", "(", "[unknown]"}) {
    EXPECT_EQ(shorten(name), name);
  }
}

TEST(IsNamed, AcceptsEachFormThatUsersSee) {
  constexpr auto mangled = "_ZNKSt6vectorIiSaIiEE4sizeEv";
  for (const auto* typed :
       {mangled, "std::vector<int, std::allocator<int> >::size() const", "std::vector<int, std::allocator<int> >::size",
        "std::vector<…>::size", "std::vector::size"}) {
    EXPECT_TRUE(is_named(mangled, typed)) << typed;
  }
  EXPECT_FALSE(is_named(mangled, "std::vector"));
}

}  // namespace
}  // namespace hodo::symbols
