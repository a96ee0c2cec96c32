// Shop, which also passes each line of its input to async-profiler, and prints a line when that is done.
// The profiler is loaded at the first line, so the code that was compiled until then is that of a JVM without flags.
import java.util.Scanner;
import one.profiler.AsyncProfiler;

public class ProfiledShop {
  public static void main(String[] arguments) throws Exception {
    Shop.main(arguments);
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
      AsyncProfiler.getInstance().execute(lines.nextLine());
      System.out.println("done");
    }
  }
}
