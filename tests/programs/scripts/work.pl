# The workloads of tests/e2e/scripts_test.cpp, which finds a line by the comment at its end.
use strict;
use warnings;

use Config;
use IO::Handle;
use List::Util  qw(first);
use Time::HiRes qw(clock_gettime CLOCK_PROCESS_CPUTIME_ID);

sub cpu_time { return clock_gettime(CLOCK_PROCESS_CPUTIME_ID) }

sub leaf {
    my ($count) = @_;
    $count-- while $count > 0;    # hot
    return;
}

sub spin {
    my ($seconds) = @_;
    my $finish = cpu_time() + $seconds;
    leaf(200_000) while cpu_time() < $finish;    # in spin
    return;
}

sub nap {
    my ($seconds) = @_;
    Time::HiRes::sleep($seconds);    # naps
    return;
}

sub Shop::open {
    my ( $class, @task ) = @_;
    return bless( {}, $class )->sort(@task);    # in open
}

# It calls native code, which calls back.
sub Shop::sort {
    my ( $self, $work, $seconds ) = @_;
    my $callback = sub {
        return eval { $work eq 'spin' ? spin($seconds) : nap($seconds); 1 };    # in callback
    };
    return first \&{$callback}, 1;    # in sort
}

sub descend {
    my ($depth) = @_;
    no warnings 'recursion';    ## no critic (ProhibitNoWarnings)
    return $depth == 0 ? spin(0.2) : descend( $depth - 1 );
}

sub tiny_callbacks {
    my @numbers = ( 1 .. 5000 );
    my $finish  = cpu_time() + 0.8;
    my $found;
    $found = first { $_ < 0 } @numbers while cpu_time() < $finish;
    return $found;
}

sub aside { return spin(0.5) }

sub elsewhere {
    return aside() if !$Config{useithreads};
    require threads;
    return threads->create( \&aside )->join;
}

STDOUT->autoflush;
print "ready\n";
my ( $work, $amount ) = @ARGV;
if ( $work eq 'spin' || $work eq 'nap' ) {
    my $shop = 'Shop';
    $shop->open( $work, $amount ) while 1;    # in main
}
else {
    main->can($work)->($amount);
}
