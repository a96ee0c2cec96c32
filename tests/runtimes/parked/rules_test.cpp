// Which of a thread's waits are real, within one window.
#include "tests/runtimes/parked/waits.h"

namespace wick::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

// From 60 to 200 ms.
int64_t varied(int round) { return 60 + round * 53 % 141; }

TEST_F(Waits, ACalmEventLoopHasNone) {
  wait(sleep_in("main"), 2000);
  wait(pipe_in("main;run"), 500);
  for (int i = 0; i < 50; ++i) wait(epoll_in("main;run;loop;next_event"), varied(i));
  EXPECT_THAT(real(), IsEmpty());
}

TEST_F(Waits, ShortWaitsOfHandlersDoNotMakeTheIdleWaitReal) {
  for (int i = 0; i < 50; ++i) {
    wait(poll_in("main;next_event"), 900);
    wait(condition_in("main;reply"), 1);
    wait(sleep_in("main"), 1);
  }
  EXPECT_THAT(real(), testing::Not(Contains("next_event")));
}

TEST_F(Waits, AHandlersWaitsAreRealEvenIfTheyAreMostOfThem) {
  for (int i = 0; i < 20; ++i) {
    if (i % 5 == 0) wait(epoll_in("main;loop;next_event"), 2);
    wait(sleep_in("main;loop;retry"), 150);
    wait(poll_in("main;loop;upstream"), 300);
    wait(child_in("main;loop;helper"), 300);
  }
  EXPECT_THAT(real(), ElementsAre("helper", "retry", "upstream"));
}

TEST_F(Waits, InPhpFpmEachWaitOfAScriptIsRealAndTheReadBetweenRequestsIsNot) {
  for (int i = 0; i < 9; ++i) {
    wait(recv_in("php-fpm8.2!main;php-fpm8.2!next_request"), 900);
    wait(sleep_in("php-fpm8.2!main;[php]!nap"), 120);
    wait(pipe_in("php-fpm8.2!main;[php]!shell_exec"), 130);
    wait(sleep_in("php8.2!main;[php]!worker"), 1000, 8);
  }
  EXPECT_THAT(real(), ElementsAre("nap", "shell_exec"));
}

TEST_F(Waits, RubyWaitsForWorkWhereItAlsoWaitsForItsGlobalLock) {
  const auto in_scheduler = [](const std::string& name, const std::string& callers) {
    Place place = condition_in("[ruby]!work;" + callers + ";thread_sched_wait_running_turn");
    place.name = name;
    return place;
  };
  for (int i = 0; i < 9; ++i) {
    wait(in_scheduler("pop", "[ruby]!Queue#pop;thread_sched_to_waiting_until_wakeup"), 900);
    wait(in_scheduler("lock", "rb_threadptr_execute_interrupts"), 100);
    wait(condition_in("[ruby]!work;[ruby]!job;[ruby]!Kernel#sleep"), 100);
    wait(poll_in("[ruby]!serve;[ruby]!TCPServer#accept"), 500, 8);
  }
  EXPECT_THAT(real(), ElementsAre("Kernel#sleep", "lock"));
}

TEST_F(Waits, OfTwoWaitsInOneLibraryTheDeeperIsReal) {
  for (int i = 0; i < 3; ++i) wait(epoll_in("serve;read_command;wait_event"), 400);
  Place row_lock = epoll_in("serve;execute;update;lock_row;wait_event");
  row_lock.name = "lock_row";
  wait(row_lock, 6500);
  EXPECT_THAT(real(), ElementsAre("lock_row"));
}

TEST_F(Waits, AWaitForAServerIsRealEvenIfItIsTheOnlyOne) {
  wait(poll_in("main;query").with("peer_role=server"), 6500);
  for (int i = 0; i < 9; ++i) wait(recv_in("fetcher;fetch").with("peer_role=server"), 100, 8);
  EXPECT_THAT(real(), ElementsAre("fetch", "query"));
}

TEST_F(Waits, AClientIsParkedInTheSleepBetweenItsRequests) {
  for (int i = 0; i < 9; ++i) {
    wait(sleep_in("main;rest"), 1000);
    wait(poll_in("main;query").with("peer_role=server"), 100);
  }
  EXPECT_THAT(real(), ElementsAre("query"));
}

TEST_F(Waits, AnAgentThatAsksSomethingEverySecondIsParkedInBetween) {
  for (int i = 0; i < 9; ++i) {
    wait(sleep_in("main;rest"), 1000);
    wait(recv_in("main;check;ask"), 2);
  }
  EXPECT_THAT(real(), ElementsAre("ask"));
}

TEST_F(Waits, AThreadForEachConnectionIsParkedOnItsClient) {
  const Place request = recv_in("connection;read_request").with("peer_role=client");
  hang(accept_in("main"));
  hang(request, 8);
  wait(request, 3, 9);
  for (int i = 0; i < 9; ++i) wait(sleep_in("connection;handle"), 150, 9);
  hang(condition_in("connection;handle;get_future"), 10);  // Its request was there at once.
  EXPECT_THAT(real(), ElementsAre("get_future", "handle"));
}

TEST_F(Waits, WithoutAPeerOnlyAServersThreadIsParkedInATcpRead) {
  for (int i = 0; i < 3; ++i) wait(recv_in("connection"), 500, 8);
  EXPECT_THAT(real(), ElementsAre("connection"));
  wait(recv_in("connection"), 500, 8);
  hang(accept_in("main"));
  EXPECT_THAT(real(), IsEmpty());
}

TEST_F(Waits, AThreadForEachRequestThatSleepsOnceIsNoTicker) {
  for (int tid = 8; tid < 20; ++tid) wait(sleep_in("request;handle"), 150, tid);
  wait(sleep_in("main"), 2000);
  EXPECT_THAT(real(), ElementsAre("handle"));
}

TEST_F(Waits, APoolWorkerIsParkedOnItsQueueAndNotOnAFuture) {
  for (int i = 0; i < 9; ++i) {
    wait(condition_in("worker;pop"), 5, 8);
    wait(condition_in("worker;job;get_future"), 800, 8);
    wait(condition_in("other;pop"), 5, 9);
    wait(sleep_in("other;slow_job"), 200, 9);
  }
  hang(condition_in("worker;pop"), 10);
  EXPECT_THAT(real(), ElementsAre("get_future", "slow_job"));
}

TEST_F(Waits, WhereTwoPlacesAreAlikeBothAreShown) {
  for (int i = 0; i < 9; ++i) {
    wait(condition_in("main;first"), 100);
    wait(condition_in("main;second"), 300);
  }
  EXPECT_THAT(real(), ElementsAre("first", "second"));
}

TEST_F(Waits, AScriptsDepthLeavesOutItsInterpreterAndItsQueues) {
  const std::string start = "[python]!Thread._bootstrap;eval;[python]!Thread.run;[python]!worker;";
  for (int i = 0; i < 9; ++i) {
    wait(place(start + "call;eval;[python]!Queue.get;[python]!Condition.wait", "libc.so.6!sem_wait", "lock"),
         90);
    wait(place(start + "[python]!job", "libc.so.6!sem_wait", "lock"), 900);
  }
  EXPECT_THAT(real(), ElementsAre("job"));
}

TEST_F(Waits, WhereCallersAreUnknownOnlyTheKindOfAWaitCounts) {
  for (int i = 0; i < 9; ++i) {
    wait(condition_in("worker;Interpreter;Interpreter;interpreted"), 900);
    wait(condition_in("worker;compiled"), 900);
    wait(condition_in("worker;broken").with("unwind=no_table"), 900);
    wait(place("worker;Interpreter;job", "JVM_Sleep;libc.so.6!pthread_cond_timedwait", "lock"), 200);
  }
  EXPECT_THAT(real(), ElementsAre("job"));
}

TEST_F(Waits, UnderAKnownHandlerAWaitIsRealWithoutAnyHistory) {
  hang(sleep_in("[python]!Handle._run;[python]!view"), 8);
  hang(epoll_in("main;ProcSleep;WaitLatch"), 10);
  EXPECT_THAT(real(), ElementsAre("WaitLatch", "view"));
}

TEST_F(Waits, TickersAreParkedBesideOtherThreadsOfTheSameName) {
  for (int i = 0; i < 20; ++i) {
    wait(sleep_in("trampoline;ticker;tick"), i == 0 ? 63 : 100, 8);
    wait(sleep_in("trampoline;jittered"), 1000 + 10 * varied(i), 9);
    wait(condition_in("trampoline;worker"), 100, 10);
  }
  EXPECT_THAT(real(), IsEmpty());
}

TEST_F(Waits, AMainThreadThatHasStartedOthersIsParked) {
  wait(condition_in("main;start;await_ready"), 2);
  wait(condition_in("main;start;await_ready"), 2);
  for (int i = 0; i < 9; ++i) wait(sleep_in("main;run;forever"), 1000);
  hang(place("main;run;finish", "libc.so.6!pthread_join", "lock"), 8);
  EXPECT_THAT(real(), IsEmpty());
}

TEST_F(Waits, AShellIsParkedWhateverItWaitsFor) {
  for (int i = 0; i < 3; ++i) {
    wait(child_in("main;run;run;wait_for").with("exe=/usr/bin/bash"), 1000);
    wait(pipe_in("main;run;substitute").with("exe=/usr/bin/bash"), 300);
  }
  EXPECT_THAT(real(), IsEmpty());
}

TEST_F(Waits, APipeIsParkedOnceWorkHasComeThroughIt) {
  hang(pipe_in("hung"), 8);
  for (int i = 0; i < 3; ++i) {
    wait(pipe_in("consumer"), 500, 9);
    wait(place("producer", "[kernel]!pipe_write", "pipe"), 500, 10);
  }
  EXPECT_THAT(real(), ElementsAre("hung", "producer"));
}

TEST_F(Waits, OfTwoSleepsTheMuchLongerIsParked) {
  for (int i = 0; i < 9; ++i) {
    wait(sleep_in("main;the_stall"), 200);
    wait(sleep_in("main;between"), 1300);
  }
  EXPECT_THAT(real(), ElementsAre("the_stall"));
}

TEST_F(Waits, SleepsOfManyLengthsAreRealEvenIfTheThreadHasNoOtherWait) {
  for (int i = 0; i < 50; ++i) {
    wait(sleep_in("main;scattered"), varied(i));
    wait(sleep_in("other;rising"), 60 + i * 140 / 49, 8);
  }
  EXPECT_THAT(real(), ElementsAre("rising", "scattered"));
}

TEST_F(Waits, FiftySleepsAreRealWhateverTheLoopDoesBetweenThem) {
  for (const auto idle_in : {sleep_in, poll_in, epoll_in, condition_in, pipe_in}) {
    for (const std::string loop : {"main", "main;idle"}) {
      for (const int gap : {1, 60, 150, 3000}) {
        for (const int length : {0, 60, 200}) {
          history_ = {};
          for (int i = 0; i < 50; ++i) {
            wait(idle_in(loop), gap);
            wait(sleep_in("main;the_stall"), length != 0 ? length : varied(i));
          }
          EXPECT_THAT(real(), Contains("the_stall")) << idle_in(loop).stack << " " << gap << " " << length;
        }
      }
    }
  }
}

TEST_F(Waits, ALongRunIsParkedOnlyInAThreadThatNeverWaitsForWork) {
  wait(place("main;load", "[kernel]!io_schedule", "disk"), 5);
  for (int i = 0; i < 3; ++i) {
    wait(pipe_in("main;input"), 5);
    overrun(900);
  }
  EXPECT_THAT(real(), ElementsAre("load"));
  wait(epoll_in("main;loop"), 5);
  overrun(900);
  EXPECT_THAT(real(), ElementsAre("compute"));
}

TEST_F(Waits, ALongRunOfAThreadWhoseWaitsAreUnknownOrMostlyInAPipeIsReal) {
  overrun(150);
  EXPECT_THAT(real(), ElementsAre("compute"));
  for (int i = 0; i < 2; ++i) wait(pipe_in("main;next_request"), 500);
  overrun(150);
  EXPECT_THAT(real(), ElementsAre("compute"));
}

TEST_F(Waits, ALoopThatAsksAServerNowAndThenIsRealOnlyInThoseWaits) {
  const Place loop = epoll_in("main;loop");
  const Place answer = Place{"answer", loop.stack, loop.labels}.with("peer_role=server");
  wait(answer, 300);
  for (int i = 0; i < 5; ++i) wait(loop, 900);
  EXPECT_THAT(real(), ElementsAre("answer"));
  wait(loop, 900);
  EXPECT_THAT(real(), IsEmpty());

  // Once it mostly waits for servers, so it probably does where none could be named.
  for (int i = 0; i < 20; ++i) wait(answer, 300);
  wait(loop, 900);
  EXPECT_THAT(real(), ElementsAre("answer", "loop"));
}

}  // namespace
}  // namespace wick::test
