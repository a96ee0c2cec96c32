// Usage: Shop RIVALS. A small shop on Jetty, like shop.js. Prints its pid and port once it listens on loopback.
// An order is ranked among RIVALS items, so a larger number plants a regression in `rank`.
import com.google.gson.Gson;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

public class Shop {
  static final String[] WORDS = {"Red", "Oak", "Desk", "Lamp", "Steel", "Chair", "Small"};
  static final Pattern EMAIL = Pattern.compile("[\\w.+-]+@([\\w-]+\\.)+[a-z]{2,}");
  static final Pattern SEPARATORS = Pattern.compile("[^a-z0-9]+");
  static final Gson JSON = new Gson();
  static final List<Item> ITEMS = new ArrayList<>();
  static final AtomicInteger ORDERS = new AtomicInteger();
  static int rivals;

  static class Item {
    int id;
    int cents;
    String title;
  }

  static class Order {
    String email;
    int[] items;
  }

  interface Route {
    Object answer(HttpServletRequest request) throws IOException;
  }

  static Map<String, Object> describe(Item item) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("item", item);
    fields.put("slug", SEPARATORS.matcher(item.title.toLowerCase(Locale.ROOT)).replaceAll("-"));
    fields.put("price", String.format("%d.%02d", item.cents / 100, item.cents % 100));
    return fields;
  }

  static Object show(HttpServletRequest request) {
    return describe(ITEMS.get(Integer.parseInt(request.getPathInfo().substring(1))));
  }

  static Object search(HttpServletRequest request) {
    String word = request.getParameter("q");
    return ITEMS.stream()
        .filter(item -> item.title.contains(word))
        .limit(20)
        .sorted(Comparator.comparingInt(item -> item.cents))
        .limit(5)
        .map(Shop::describe)
        .collect(Collectors.toList());
  }

  static int rank(int cents) {
    int cheaper = 0;
    for (int i = 0; i < rivals; i++) {
      if (ITEMS.get(i % ITEMS.size()).cents < cents) cheaper++;
    }
    return cheaper;
  }

  static void waitForStock() throws IOException {
    try {
      Thread.sleep(5);
    } catch (InterruptedException error) {
      throw new IOException(error);
    }
  }

  static Object order(HttpServletRequest request) throws IOException {
    Order order = JSON.fromJson(request.getReader(), Order.class);
    if (!EMAIL.matcher(order.email).matches()) throw new IOException("bad address");
    if (ORDERS.incrementAndGet() % 100 == 0) waitForStock();
    int cents = 0;
    for (int id : order.items) cents += ITEMS.get(id).cents;
    Map<String, Object> receipt = new LinkedHashMap<>();
    receipt.put("text", "Thank you, " + order.email.split("@")[0].toUpperCase(Locale.ROOT));
    receipt.put("cents", cents);
    receipt.put("rank", rank(cents / order.items.length));
    return receipt;
  }

  static ServletHolder serving(Route route) {
    return new ServletHolder(new HttpServlet() {
      @Override
      protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.setContentType("application/json");
        response.getWriter().write(JSON.toJson(route.answer(request)));
      }
    });
  }

  public static void main(String[] arguments) throws Exception {
    rivals = Integer.parseInt(arguments[0]);
    for (int id = 0; id < 1000; id++) {
      Item item = new Item();
      item.id = id;
      item.cents = id * 7919 % 10000;
      item.title = WORDS[id % 7] + " " + WORDS[id / 7 % 7] + ", No. " + id;
      ITEMS.add(item);
    }
    ServletContextHandler routes = new ServletContextHandler();
    routes.addServlet(serving(Shop::show), "/items/*");
    routes.addServlet(serving(Shop::search), "/search");
    routes.addServlet(serving(Shop::order), "/orders");
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    server.setHandler(routes);
    server.start();
    String pid = new File("/proc/self").getCanonicalFile().getName();
    System.out.println(pid + " " + ((ServerConnector) server.getConnectors()[0]).getLocalPort());
  }
}
