// The shop's search service. /flag/NAME switches a feature on, and /flag/ switches it off.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

public class Search {
  private static final Map<Integer, String> index = new HashMap<>();
  private static final Object dictionary = new Object();
  private static volatile String flag = "";

  static long rankAll(int candidates) {
    long[] scores = new Random(candidates).longs(candidates).toArray();
    Arrays.sort(scores);
    return scores[0];
  }

  static String lookUp(int word) {
    synchronized (dictionary) {
      return index.get(word);
    }
  }

  static void reloadDictionary() {
    synchronized (dictionary) {
      try {
        Thread.sleep(1200);
      } catch (InterruptedException stop) {
        Thread.currentThread().interrupt();
      }
    }
  }

  static void evictCache() {
    System.gc();
  }

  static void serve(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    if (path.startsWith("/flag/")) flag = path.substring("/flag/".length());
    byte[] body = (lookUp(7) + rankAll(flag.equals("rank") ? 400_000 : 4_000)).getBytes();
    exchange.sendResponseHeaders(200, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  static void maintain() {
    if (flag.equals("reload")) reloadDictionary();
    if (flag.equals("evict")) evictCache();
  }

  public static void main(String[] arguments) throws IOException {
    for (int word = 0; word < 2_000_000; word++) index.put(word, "word " + word);
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8002), 0);
    server.createContext("/", Search::serve);
    server.setExecutor(Executors.newFixedThreadPool(8));
    server.start();
    Executors.newScheduledThreadPool(1).scheduleWithFixedDelay(Search::maintain, 2, 2, TimeUnit.SECONDS);
  }
}
