package rayflow.hive;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;

/** Only statements with the same mounts run together, since Hadoop's filesystems belong to the whole JVM. */
final class Turns {
    private static int running;

    static void take(JsonNode mounts, BooleanSupplier isGone, Runnable onWait) throws InterruptedException {
        if (tryToTake(mounts)) return;
        onWait.run();
        for (; !tryToTake(mounts); Thread.sleep(20)) {
            if (isGone.getAsBoolean()) throw new CancellationException();
        }
    }

    private static synchronized boolean tryToTake(JsonNode mounts) {
        if (running > 0 && !mounts.equals(MountedFileSystem.mounts)) return false;
        MountedFileSystem.mounts = mounts;
        running++;
        return true;
    }

    static synchronized void leave() {
        running--;
    }
}
