package rayflow.hive;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.StringType;
import scala.Function1;
import scala.Option;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/** Hive compares text with a whole number as doubles. Spark cuts the text's fraction off, so '19.99' > 19 is false. */
public final class HiveComparisons implements Function1<SparkSessionExtensions, BoxedUnit> {
    @Override
    public BoxedUnit apply(SparkSessionExtensions extensions) {
        extensions.injectResolutionRule(session -> new Rule<LogicalPlan>() {
            @Override
            public LogicalPlan apply(LogicalPlan plan) {
                return plan.resolveExpressions(new AsDoubles());
            }
        });
        return BoxedUnit.UNIT;
    }

    private static final class AsDoubles extends AbstractPartialFunction<Expression, Expression> {
        @Override
        public boolean isDefinedAt(Expression each) {
            return each instanceof BinaryComparison && each.resolved() && each.children().exists(side -> isCutText(side));
        }

        @Override
        public Expression apply(Expression comparison) {
            return comparison.mapChildren(side ->
                    new Cast(isCutText(side) ? ((Cast) side).child() : side, DataTypes.DoubleType, Option.empty(), EvalMode.LEGACY()));
        }

        private static boolean isCutText(Expression side) {
            return side instanceof Cast cast
                    && cast.dataType() instanceof IntegralType
                    && cast.child().dataType() instanceof StringType
                    && cast.getTagValue(Cast.USER_SPECIFIED_CAST()).isEmpty();
        }
    }
}
