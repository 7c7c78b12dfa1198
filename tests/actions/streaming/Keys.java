import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.lib.*;

/** Reads keys. For each argument, prints Hadoop's partition of each, and how each compares with the next. */
public class Keys {
    public static void main(String[] options) throws IOException {
        List<Text> keys = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                .lines().map(Text::new).toList();
        System.out.println(keys.stream().map(k -> new HashPartitioner<Text, Text>().getPartition(k, k, 7)).toList());
        for (String option : options) {
            JobConf job = new JobConf(false);
            job.set("mapreduce.map.output.key.field.separator", ":");
            job.set("mapreduce.partition.keypartitioner.options", option);
            job.set("mapreduce.partition.keycomparator.options", option);
            KeyFieldBasedPartitioner<Text, Text> partitioner = new KeyFieldBasedPartitioner<>();
            KeyFieldBasedComparator<Text, Text> comparator = new KeyFieldBasedComparator<>();
            partitioner.configure(job);
            comparator.configure(job);
            List<Integer> signs = new ArrayList<>();
            for (int i = 1; i < keys.size(); i++) {
                DataOutputBuffer a = new DataOutputBuffer(), b = new DataOutputBuffer();
                keys.get(i - 1).write(a);
                keys.get(i).write(b);
                int order = comparator.compare(a.getData(), 0, a.getLength(), b.getData(), 0, b.getLength());
                signs.add(Integer.signum(order));
            }
            System.out.println(List.of(keys.stream().map(k -> partitioner.getPartition(k, k, 7)).toList(), signs));
        }
    }
}
