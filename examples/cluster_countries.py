"""
Cluster countries
=================

Cluster fertility curves from a long table with shuffled rows and gaps, and name the countries that fit their cluster
worst.

Needs pandas, scikit-learn, matplotlib, and statsmodels for the World Bank's fertility rates.
"""

# %%
# The table has one row per country and observed year, in random order.

import matplotlib.pyplot as plt
import pandas as pd
from statsmodels.datasets import fertility

from fastdtw import SeriesCollection
from fastdtw.estimators import DTWKMeans
from fastdtw.plot import plot_clusters
from fastdtw.windows import Band

rates = fertility.load_pandas().data.set_index("Country Name").filter(regex=r"^\d+$").rename(columns=int)
rates = rates.rename_axis(index="country", columns="year").dropna(thresh=25)
table = rates.stack().dropna().rename("births per woman").reset_index().sample(frac=1, random_state=0)
print(table.head(3))

# %%
# With ``shared_time=True``, an absent row becomes a gap, so the later years keep their positions. The band allows a
# country to be up to ten years ahead of its cluster or behind it.

countries = SeriesCollection.from_long(table, id="country", time="year", shared_time=True)
model = DTWKMeans(4, window=Band(10), missing="ignore", random_state=0).fit(countries)
results = pd.DataFrame({"cluster": model.labels_, "distance": model.transform(countries).min(axis=1)}, index=model.ids_)
outliers = results.nlargest(5, "distance")
print(outliers.round(1))

axes = plot_clusters(countries, model)
for rank, (country, cluster) in enumerate(outliers["cluster"].items()):
    axes[cluster].plot(rates.loc[country], color=f"C{rank + 2}", linestyle="--", label=country)
    axes[cluster].legend(handles=axes[cluster].lines[1:], fontsize="small")
plt.show()
