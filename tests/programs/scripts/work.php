<?php

// The workloads of tests/e2e/scripts_test.cpp, which finds a line by the comment at its end.

declare(strict_types=1);

function cpu_time(): float
{
    $usage = getrusage();
    $microseconds = $usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec'];
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'] + $microseconds / 1e6;
}

function leaf(int $count): int
{
    for ($number = $sum = 0; $number < $count; $sum += $number++ % 7); # hot
    return $sum;
}

function spin(float $seconds): void
{
    $finish = cpu_time() + $seconds;
    while (cpu_time() < $finish) {
        leaf(200000); # in spin
    }
}

function nap(float $seconds): void
{
    usleep((int) ($seconds * 1e6)); # naps
}

// Its method calls native code, which calls back.
class Shop
{
    public static function open(string $work, float $seconds): void
    {
        (new Shop())->sort($work, $seconds); # in open
    }

    private function sort(string $work, float $seconds): void
    {
        $numbers = [2, 1];
        $compare = function (int $left, int $right) use ($work, $seconds): int {
            $work === 'spin' ? spin($seconds) : nap($seconds); # in callback
            return $left <=> $right;
        };
        usort($numbers, $compare); # in sort
    }
}

function descend(int $depth): void
{
    $depth === 0 ? spin(0.2) : descend($depth - 1);
}

function tiny_callbacks(): void
{
    for ($finish = cpu_time() + 0.8; cpu_time() < $finish;) {
        $numbers = range(1, 5000);
        usort($numbers, fn (int $left, int $right): int => $left % 97 <=> $right % 97);
    }
}

function aside(): void
{
    spin(0.5);
}

function elsewhere(): void
{
    class_exists('Fiber') ? (new Fiber(fn () => aside()))->start() : aside();
}

// For the JIT compiler.
for ($round = 0; $round < 200; $round++) {
    Shop::open('nap', 0.0001);
    Shop::open('spin', $round < 3 ? 0.001 : 0);
}
$status = function_exists('opcache_get_status') ? opcache_get_status() : [];
echo $status['jit']['on'] ?? false ? "ready, compiling\n" : "ready\n";
if (in_array($argv[1], ['spin', 'nap'])) {
    while (true) {
        Shop::open($argv[1], (float) $argv[2]); # in main
    }
} else {
    $argv[1]((int) ($argv[2] ?? 0));
}
