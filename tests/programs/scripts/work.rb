# frozen_string_literal: true

# The workloads of tests/e2e/scripts_test.cpp, which finds a line by the comment at its end.

def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def leaf(count)
  number = 0
  number += 1 while number < count # hot
end

def spin(seconds)
  finish = cpu_time + seconds
  leaf(seconds < 0.001 ? 10 : 200_000) while cpu_time < finish # in spin
end

def nap(seconds)
  sleep(seconds) # naps
end

# Its method calls native code, which calls back.
class Shop
  def self.open(work, seconds)
    new.sort(work, seconds) # in open
  end

  def sort(work, seconds)
    [2, 1].sort do |left, right| # in sort
      work == :spin ? spin(seconds) : nap(seconds) # in callback
      left <=> right
    end
  end
end

def descend(depth)
  depth.zero? ? spin(0.2) : descend(depth - 1)
end

def tiny_callbacks
  numbers = (1..5000).to_a.shuffle(random: Random.new(1))
  finish = cpu_time + 0.8
  numbers.sort { |left, right| left <=> right } while cpu_time < finish
end

def major = leaf(70_000)
def minor = leaf(30_000)

def split
  loop do
    major
    minor
  end
end

def aside = spin(0.3)

def elsewhere
  Fiber.new { aside }.resume
  Thread.new { aside }.join
end

# For the JIT compiler.
100.times { %i[spin nap].each { |work| Shop.open(work, 0.0001) } }
$stdout.sync = true
puts(defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled? ? 'ready, compiling' : 'ready')
work = ARGV[0].to_sym
seconds = ARGV[1].to_f
if %i[spin nap].include?(work)
  Shop.open(work, seconds) while seconds.positive? # in main
else
  work == :descend ? descend(ARGV[1].to_i) : send(work)
end
