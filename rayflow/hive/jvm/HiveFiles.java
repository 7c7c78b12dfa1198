package rayflow.hive;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.spark.internal.io.FileNameSpec;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SparkPartitionID;
import org.apache.spark.sql.catalyst.plans.logical.*;
import org.apache.spark.sql.execution.datasources.SQLHadoopMapReduceCommitProtocol;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** Gives a result the files that Hive would: few of them, named from 000000_0 up. Apps move them by name. */
public final class HiveFiles extends SQLHadoopMapReduceCommitProtocol {
    private static final Pattern FIRST_OF_TASK = Pattern.compile("[-.]c000(.*)");

    private final boolean isStaged;

    public HiveFiles(String job, String path, boolean overwritesPartitions) {
        super(job, path, overwritesPartitions);
        // Hive moves staged files in, and adds _copy_1 where a name is taken. Other writers need unique names.
        isStaged = path.contains(".hive-staging");
    }

    @Override
    public String getFilename(TaskAttemptContext task, FileNameSpec name) {
        Matcher suffix = FIRST_OF_TASK.matcher(name.suffix());
        if (!isStaged || !name.prefix().isEmpty() || !suffix.matches()) return super.getFilename(task, name);
        return String.format("%06d_0%s", task.getTaskAttemptID().getTaskID().getId(), suffix.group(1));
    }

    /** Puts a shuffle before each write, whose small parts Spark then joins. Each task's rows stay in order. */
    static LogicalPlan merged(LogicalPlan plan) {
        if (!(plan instanceof InsertIntoStatement || plan instanceof InsertIntoDir || plan instanceof CreateTableAsSelect)) {
            return plan.mapChildren(HiveFiles::merged);
        }
        LogicalPlan query = plan.children().last();
        if (endsInShuffle(query)) return plan;
        var byTask = CollectionConverters.asScala(List.<Expression>of(new SparkPartitionID())).toList();
        return plan.mapChildren(child -> child == query ? new RepartitionByExpression(byTask, query, Option.empty(), Option.empty()) : child);
    }

    /** A second shuffle would undo the order or the distribution that the query asks for. */
    private static boolean endsInShuffle(LogicalPlan query) {
        if (query instanceof Sort || query instanceof RepartitionByExpression) return true;
        if (query instanceof UnresolvedWith with && with.innerChildren().exists(each -> endsInShuffle((LogicalPlan) each))) return true;
        return query.children().size() == 1 && endsInShuffle(query.children().head());
    }
}
