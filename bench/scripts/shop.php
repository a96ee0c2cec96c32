<?php

// A small shop. Only one function compresses, only one hashes, and only one sleeps.

declare(strict_types=1);

function items(): Generator
{
    for ($id = 0; $id < 300; $id++) {
        yield ['id' => $id + 1, 'name' => ['Red', 'Oak', 'Tall'][$id % 3] . ' ' . ['Desk', 'Lamp'][$id % 2] . " $id"];
    }
}

function compress(string $text): string
{
    return gzcompress($text);
}

function sign(string $text): string
{
    return openssl_digest(str_repeat($text, 500), 'sha512');
}

function charge(): void
{
    usleep(2000);
}

function search(string $word): string
{
    $found = array_filter(iterator_to_array(items()), fn (array $item): bool => str_contains($item['name'], $word));
    usort($found, fn (array $left, array $right): int => $left['name'] <=> $right['name']);
    return compress(json_encode($found));
}

$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
if (preg_match('#^/items/(\d+)$#', $path, $parts)) {
    echo '<h1>', htmlspecialchars(iterator_to_array(items())[$parts[1] - 1]['name']), '</h1>';
} elseif ($path === '/search') {
    echo search($_GET['q']);
} else {
    charge();
    echo sign(json_encode(json_decode(file_get_contents('php://input'))));
}
