import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobClient;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RunningJob;
import org.apache.hadoop.mapred.pipes.Submitter;
import org.apache.oozie.action.hadoop.OozieActionConfigurator;

/**
 * Submits the job in the configuration file args[0], waits, and writes its id and counters to args[1].
 * It is compiled on the worker, against whichever Hadoop is there, so it keeps to Java 8.
 */
public final class RayflowJob {
    private static volatile boolean ended;

    public static void main(String[] args) throws Exception {
        Configuration given = new Configuration(false);
        given.addResource(new File(args[0]).toURI().toURL());
        JobConf conf = new JobConf();
        for (Map.Entry<String, String> entry : given) {
            conf.set(entry.getKey(), entry.getValue());
        }
        String configurator = conf.get("oozie.action.config.class");
        if (configurator != null) {
            Class.forName(configurator).asSubclass(OozieActionConfigurator.class)
                .getDeclaredConstructor().newInstance().configure(conf);
        }

        JobClient client = new JobClient(conf);
        RunningJob job = conf.get("oozie.pipes.program") == null
            ? client.submitJob(conf) : Submitter.jobSubmit(conf);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cancel(job)));
        boolean succeeded = client.monitorAndPrintJob(conf, job);
        ended = true;
        if (succeeded) {
            report(job, args[1]);
        } else {
            String why = job.getFailureInfo();
            boolean known = why != null && !why.isEmpty() && !why.equals("NA");
            System.err.println((known ? "FAILED: " + why.trim() + " in " : "The job failed: ") + job.getID());
        }
        // The user's classes may have left threads behind.
        System.exit(succeeded ? 0 : 1);
    }

    private static void report(RunningJob job, String path) throws IOException {
        Properties facts = new Properties();
        facts.setProperty("id", job.getID().toString());
        Counters counters = job.getCounters();
        for (Counters.Group group : counters == null ? new Counters() : counters) {
            for (Counters.Counter counter : group) {
                facts.setProperty(group.getName() + "\t" + counter.getName(), "" + counter.getValue());
            }
        }
        try (OutputStream out = new FileOutputStream(path)) {
            facts.store(out, null);
        }
    }

    private static void cancel(RunningJob job) {
        try {
            if (!ended) {
                job.killJob();
            }
        } catch (IOException error) {
            System.err.println("Could not cancel " + job.getID() + ": " + error);
        }
    }
}
