# The interpreter benchmark for Intel PT: hashes, regular expressions, calls and a sort.
use strict;

sub word { return sprintf '%x', $_[0] * 2654435761 % 1000003 }

my %seen;
for my $i (1 .. 40000) {
  my $word = word($i);
  $seen{$1} += length $word if $word =~ /([a-f]+\d?)/;
}
print scalar(grep { $seen{$_} > 10 } sort { $seen{$b} <=> $seen{$a} or $a cmp $b } keys %seen), "\n";
